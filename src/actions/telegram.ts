import { join } from "node:path";
import { Api } from "grammy/web";
import * as z from "zod/mini";
import { readTextFile, replaceTextFile } from "../config/text-file.js";
import { messageOf, Refusal } from "../domain/errors.js";
import { fetchFor } from "../system/network.js";
import { AT_THE_DESK, type Context, defineAction } from "./action.js";
import { text } from "./fields.js";
import { configurationHere } from "./here.js";
import { endHub, ensureHub } from "./hub.js";
import { saveSetting } from "./own-settings.js";

const WAIT_MS = 5 * 60_000;
const token = z.string().check(z.trim(), z.regex(/^\d+:[\w-]+$/, "does not look like the one from @BotFather"));

async function apiFor(context: Context, botToken: string): Promise<Api> {
  return new Api(botToken, {
    apiRoot: (await configurationHere(context)).settings.telegram.apiRoot,
    fetch: fetchFor(context.baton.env),
  });
}

export const checkBot = defineAction({
  summary: "Check a Telegram bot's token",
  input: z.object({ token }),
  callers: AT_THE_DESK,
  async run(input, context) {
    const { username } = await (await apiFor(context, input.token)).getMe().catch((error) => {
      throw new Refusal(`Telegram did not accept the token: ${messageOf(error)}`);
    });
    return { username };
  },
});

export const connectBot = defineAction({
  summary: "Wait for whoever sends the bot a code, let them use it, and start it",
  input: z.object({ token, code: text }),
  callers: AT_THE_DESK,
  async run(input, context) {
    const { baton } = context;
    const api = await apiFor(context, input.token);
    // Only one program may read a bot's messages.
    await endHub(baton);
    let user: number | undefined;
    for (let [offset, deadline] = [0, performance.now() + WAIT_MS]; ; ) {
      const updates = await api.getUpdates({ offset, timeout: user ? 0 : 20 });
      if (user) break;
      if (performance.now() > deadline)
        throw new Refusal("The code did not arrive within five minutes. Nothing was saved.");
      offset = (updates.at(-1)?.update_id ?? offset - 1) + 1;
      user = updates.find(({ message }) => message?.text?.endsWith(input.code))?.message?.from?.id;
    }
    const file = join(baton.home.root, ".env");
    const others = (readTextFile(file) ?? "").replace(/^\s*(export +)?TELEGRAM_BOT_TOKEN *=.*\n?/gim, "").trimEnd();
    replaceTextFile(file, `${others}\nTELEGRAM_BOT_TOKEN=${input.token}\n`.trimStart());
    saveSetting(
      context,
      ["telegram", "allowedUserIds"],
      [...new Set([...(await configurationHere(context)).settings.telegram.allowedUserIds, user])],
    );
    await api.sendMessage(user, "Baton is connected. Pick a repository with /repos, then say what you want done.");
    await ensureHub(context);
    return { user };
  },
});
