import { join } from "node:path";
import { Api } from "grammy/web";
import * as z from "zod/mini";
import { readTextFile, replaceTextFile } from "../../config/text-file.js";
import { messageOf, Refusal } from "../../core/errors.js";
import { type ActionContext, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { currentConfiguration } from "../../engine/actions/current-project.js";
import { text } from "../../engine/actions/fields.js";
import { number, string } from "../../engine/actions/outputs.js";
import { fetchFor } from "../../system/network.js";
import { endHub, ensureHub } from "../hub/actions.js";
import { saveSetting } from "../setup/actions/settings.js";

const WAIT_MS = 5 * 60_000;
const token = z.string().check(z.trim(), z.regex(/^\d+:[\w-]+$/, "does not look like the one from @BotFather"));

async function apiFor(context: ActionContext, botToken: string): Promise<Api> {
  return new Api(botToken, {
    apiRoot: (await currentConfiguration(context)).settings.telegram.apiRoot,
    fetch: fetchFor(context.app.env),
  });
}

export const checkBot = defineAction({
  name: "check-bot",
  summary: "Check a Telegram bot's token",
  input: z.object({ token }),
  output: z.object({ username: string }),
  access: LOCAL_ONLY,
  async run(input, context) {
    const api = await apiFor(context, input.token);
    const { username } = await api.getMe().catch((error) => {
      throw new Refusal(`Telegram did not accept the token: ${messageOf(error)}`);
    });
    return { username };
  },
});

async function waitForSender(api: Api, code: string, signal: AbortSignal): Promise<number> {
  const deadline = performance.now() + WAIT_MS;
  let offset = 0;
  let user: number | undefined;
  while (!user) {
    const updates = await api.getUpdates({ offset, timeout: 20 }, signal as never).catch((error) => {
      throw new Refusal(`${signal.aborted ? "It was stopped." : messageOf(error)} Nothing was saved.`);
    });
    if (performance.now() > deadline)
      throw new Refusal("The code did not arrive within five minutes. Nothing was saved.");
    offset = (updates.at(-1)?.update_id ?? offset - 1) + 1;
    user = updates.find(({ message }) => message?.text?.endsWith(code))?.message?.from?.id;
  }
  // This marks the messages as read, so that the bot does not take the code for a request.
  await api.getUpdates({ offset, timeout: 0 });
  return user;
}

export const connectBot = defineAction({
  name: "connect-bot",
  summary: "Wait for whoever sends the bot a code, let them use it, and start it",
  input: z.object({ token, code: text }),
  output: z.object({ user: number }),
  access: LOCAL_ONLY,
  needsOwnProcess: true,
  async run(input, context) {
    const { app } = context;
    const api = await apiFor(context, input.token);
    // Only one program may read a bot's messages.
    const wasRunning = await endHub(app);
    const user = await waitForSender(api, input.code, context.signal).catch(async (error) => {
      if (wasRunning) await ensureHub(context);
      throw error;
    });
    const file = join(app.home.root, ".env");
    const others = (readTextFile(file) ?? "").replace(/^\s*(export +)?TELEGRAM_BOT_TOKEN *=.*\n?/gim, "").trimEnd();
    replaceTextFile(file, `${others}\nTELEGRAM_BOT_TOKEN=${input.token}\n`.trimStart());
    const { allowedUserIds } = (await currentConfiguration(context)).settings.telegram;
    saveSetting(context, ["telegram", "allowedUserIds"], [...new Set([...allowedUserIds, user])]);
    await api.sendMessage(user, "Baton is connected. Pick a repository with /repos, then say what you want done.");
    await ensureHub(context);
    return { user };
  },
  text: ({ user }) => `The bot is running, and answers only user ${user}.`,
});
