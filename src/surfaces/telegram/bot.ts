import { setTimeout as delay } from "node:timers/promises";
import { autoRetry } from "@grammyjs/auto-retry";
import type { Message } from "grammy/types";
import { Bot, GrammyError, type Context as Update } from "grammy/web";
import { MAX_UPLOAD_BYTES, UPLOAD_TOO_LARGE } from "../../channel/messages.js";
import { messageOf, Refusal } from "../../core/errors.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { explainError } from "../../engine/errors.js";
import { saveUpload } from "../../features/tasks/actions/inbox.js";
import { fetchFor } from "../../system/network.js";
import { notifyOnChanges, type ServiceContext } from "../hub/services.js";
import { MENU } from "./commands.js";
import { type Answer, Conversation } from "./conversation.js";
import { deliver } from "./delivery.js";
import { BotMemory } from "./memory.js";
import { isPermanent, Notifier } from "./notifications.js";
import { join } from "./rich-text.js";

const STALE_SECONDS = 300;
const IN_ORDER_MS = 3000;
const RESTART_MS = 10_000;

function explain(error: unknown): string {
  const code = error instanceof GrammyError ? error.error_code : undefined;
  if (code === 409)
    return "Another program is reading this bot's messages, or it has a webhook. Stop that, or give Baton a bot of its own.";
  return code === 401 || code === 404 ? "Telegram refused the token. Run: baton telegram setup" : messageOf(error);
}

export async function serveTelegram(service: ServiceContext): Promise<void> {
  const { context: hub, configuration } = service;
  const { app, signal } = hub;
  const { allowedUserIds, allowedChatIds, apiRoot } = configuration.settings.telegram;
  const token = app.env.TELEGRAM_BOT_TOKEN || configuration.keys.TELEGRAM_BOT_TOKEN;
  if (!token) return service.report("TELEGRAM_BOT_TOKEN is not set. Run: baton telegram setup");
  const [memory, send] = [new BotMemory(app), fetchFor(app.env)];
  const bot = new Bot(token, { client: { apiRoot, fetch: send, baseFetchConfig: { duplex: "half" } as object } });
  bot.api.config.use(autoRetry({ rethrowHttpErrors: true, rethrowInternalServerErrors: true }) as never);

  const notifier = new Notifier(hub, bot.api, memory);

  async function download(context: ActionContext, { photo, document }: Message): Promise<string[]> {
    const file = document ?? photo?.at(-1);
    if (!file) return [];
    if ((file.file_size ?? 0) > MAX_UPLOAD_BYTES)
      throw new Refusal(`That file ${UPLOAD_TOO_LARGE}, so nothing was done.`);
    const { file_path } = await bot.api.getFile(file.file_id);
    const response = await send(`${apiRoot}/file/bot${token}/${file_path}`, { signal });
    if (!response.ok) throw new Refusal("Telegram did not hand over the file, so nothing was done.");
    return [saveUpload(context, document?.file_name ?? "photo.jpg", new Uint8Array(await response.arrayBuffer()))];
  }

  async function hear(conversation: Conversation, message: Message, task: number | undefined): Promise<Answer> {
    const { date, text, caption } = message;
    if (Date.now() / 1000 - date > STALE_SECONDS)
      return { body: "Baton was away when you sent that, so it did nothing. Send it again if you still mean it." };
    const attachments = await download(conversation.context, message);
    const line = text ?? caption ?? (attachments.length > 0 ? "See the attached file." : undefined);
    if (!line) return { body: "Baton takes text, photos and documents." };
    return conversation.hear(line, { task, attachments, quoted: message.reply_to_message?.message_id });
  }

  async function answer({ update, from, chat, message, callbackQuery }: Update): Promise<void> {
    if (!from || !chat || !memory.isFirstSight(update.update_id)) return;
    const warnings = new Set<string>();
    const context: ActionContext = {
      ...hub,
      actor: { kind: "remote", name: `user ${from.id}`, surface: "telegram" },
      warn: (text) => warnings.add(app.secrets.redact(text)),
    };
    if (!allowedUserIds.includes(from.id) || (allowedChatIds.length > 0 && !allowedChatIds.includes(chat.id))) {
      return app.store.log.record(
        { type: "access.refused", action: `a ${message ? "message" : "button"} in Telegram chat ${chat.id}` },
        context.actor,
      );
    }
    service.report(undefined);
    const source = message ?? (callbackQuery?.message as Message | undefined);
    const topic = source?.is_topic_message ? source.message_thread_id : undefined;
    if (topic !== memory.place(chat.id).topic) memory.keepPlace(chat.id, { ...memory.place(chat.id), topic });
    if (callbackQuery) await bot.api.answerCallbackQuery(callbackQuery.id).catch(() => undefined);
    const press = message ? undefined : memory.pressed(callbackQuery?.data ?? "");
    const quoted = message?.reply_to_message && memory.taskOf(chat.id, message.reply_to_message.message_id);
    // By the end of a slow action, another task may be the current one.
    const atStart =
      (press && ("line" in press ? press.task : press.input.task)) ?? quoted ?? memory.place(chat.id).task;
    const conversation = new Conversation(context, memory, chat.id);
    const answering = message ? hear(conversation, message, quoted) : press && conversation.press(press);
    const reply = await answering?.catch(
      (error): Answer => ({ body: app.secrets.redact(explainError(app.home, error)) }),
    );
    if (!reply) return;
    const unsaid = [...warnings].filter((it) => !join([reply.body]).text.includes(it));
    const body = join([reply.body, ...unsaid.map((it) => `! ${it}`)], "\n\n");
    const messages = await deliver(bot.api, chat.id, { ...reply, body, topic });
    const task = "task" in reply ? reply.task : atStart;
    if (task !== undefined) memory.keepSubject(chat.id, messages, task);
    for (const id of reply.queued ?? []) await notifier.report(chat.id, id, { awaitsLanding: true });
  }
  // Messages are taken in order, but a slow one, such as an accept with its checks, goes on beside the next.
  bot.use((update: Update) => {
    const answering = answer(update).catch((error) => service.report(explain(error)));
    return Promise.race([answering, delay(IN_ORDER_MS)]);
  });

  async function poll(): Promise<void> {
    for (;;) {
      const commands = Object.entries(MENU).map(([command, description]) => ({ command, description }));
      await bot.api
        .setMyCommands(commands)
        .then(() => bot.start({ allowed_updates: ["message", "callback_query"] }))
        .catch((error) => service.report(explain(error)));
      await delay(RESTART_MS, undefined, { signal });
    }
  }
  const chats = allowedChatIds.length > 0 ? allowedChatIds : allowedUserIds;
  const tell = async (task: number): Promise<void> => {
    for (const chat of chats) {
      // One chat that has blocked the bot must not hold up the others. Its message is tried again at the next change.
      await notifier.report(chat, task).catch((error) => {
        if (!isPermanent(error)) throw error;
        service.report(
          `Task ${task}'s message to chat ${chat} was not delivered: ${error.description}. Write to the bot there.`,
        );
      });
    }
  };
  await Promise.all([poll(), notifyOnChanges(service, "telegram", tell)]);
}
