import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { writeFiles } from "./files.js";
import { createWorld } from "./world.js";

export const BOT_TOKEN = "123456:dummy-bot-token";
export const ME = 7;

const STYLES = ["bold", "italic", "underline", "strikethrough", "spoiler"];
const CODE = ["code", "pre"];

/** The Bot API's rules for an entity that lies within another. */
function mayContain(outer, inner) {
  if (CODE.includes(outer)) return false;
  if (outer === "blockquote") return inner !== "blockquote";
  return STYLES.includes(outer) ? !CODE.includes(inner) : STYLES.includes(inner);
}

/** Throws for whatever Telegram would refuse, or would silently drop. */
export function checkText(text, entities = []) {
  if (!text.trim() || text.length > 4096 || !text.isWellFormed()) throw new Error("message is too long or empty");
  if (entities.length > 100) throw new Error("entities after the 100th are ignored");
  if (entities.map(({ url = "" }) => url).join("").length > 9000) throw new Error("ENTITIES_TOO_LONG");
  for (const [index, { type, offset, length, url }] of entities.entries()) {
    const end = offset + length;
    if (![...STYLES, ...CODE, "blockquote", "text_link"].includes(type)) throw new Error(`unsupported entity ${type}`);
    if (offset < 0 || length < 1 || end > text.length || !text.slice(offset, end).isWellFormed())
      throw new Error("ENTITY_BOUNDS_INVALID");
    if (type === "text_link" && !/^https?:\/\/[^/@]+\.[a-z]/.test(url))
      throw new Error(`entity URL '${url}' is invalid`);
    for (const other of entities.slice(0, index)) {
      const otherEnd = other.offset + other.length;
      if (otherEnd <= offset || end <= other.offset) continue;
      const isInside = other.offset <= offset && end <= otherEnd && mayContain(other.type, type);
      const isAround = offset <= other.offset && otherEnd <= end && mayContain(type, other.type);
      if (!isInside && !isAround) throw new Error(`${type} and ${other.type} cannot overlap like that`);
    }
  }
}

/** A message with its entities written in as tags, for a test to read. */
export function withTags({ text, entities = [] }) {
  let tagged = "";
  for (let at = 0; at <= text.length; at++) {
    const closing = entities.filter(({ offset, length }) => offset + length === at).reverse();
    const opening = entities.filter(({ offset }) => offset === at);
    tagged += closing.map(({ type }) => `</${type}>`).join("");
    tagged += opening.map(({ type, url, language }) => `<${[type, url ?? language].join(" ").trim()}>`).join("");
    tagged += text.charAt(at);
  }
  return tagged;
}

function checked({ text, entities, parse_mode, reply_markup }) {
  if (parse_mode) throw new Error("this fake reads entities, and no markup");
  if (text !== undefined) checkText(text, entities);
  const buttons = reply_markup?.inline_keyboard.flat() ?? [];
  if (buttons.some((it) => !it.text || !it.callback_data || Buffer.byteLength(it.callback_data) > 64))
    throw new Error("BUTTON_DATA_INVALID");
  return { ...(text !== undefined && { text, entities: entities ?? [] }), buttons };
}

/** A Bot API on loopback with the real one's long polling and its limits on length, entities and buttons. */
export async function startTelegram() {
  const [messages, updates, problems, arrivals] = [[], [], [], new EventEmitter().setMaxListeners(0)];
  const fake = { messages, failures: [], files: {} };
  let [serial, confirmed] = [0, 0];
  const add = (message) => messages[messages.push({ message_id: ++serial, ...message }) - 1];
  function edit(body) {
    const [message, change] = [messages.find((it) => it.message_id === body.message_id), checked(body)];
    if (JSON.stringify({ ...message, ...change }) === JSON.stringify(message))
      throw new Error("message is not modified");
    return Object.assign(message, change);
  }
  const methods = {
    getMe: () => ({ id: 1, is_bot: true, username: "test_bot" }),
    deleteWebhook: () => true,
    answerCallbackQuery: () => true,
    setMyCommands: ({ commands }) =>
      commands.every(({ command }) => /^[a-z0-9_]{1,32}$/.test(command)) ||
      Promise.reject(new Error("BOT_COMMAND_INVALID")),
    async getUpdates({ offset = 0, timeout }) {
      confirmed = Math.max(confirmed, offset);
      const pending = () => updates.filter(({ update_id }) => update_id >= confirmed);
      if (timeout && pending().length === 0) await once(arrivals, "update");
      return pending();
    },
    sendMessage: (body) => add({ chat: body.chat_id, topic: body.message_thread_id, ...checked(body) }),
    sendDocument: (raw) => add({ text: "", buttons: [], document: raw }),
    editMessageText: edit,
    editMessageReplyMarkup: edit,
    getFile: ({ file_id }) => ({ file_path: file_id }),
  };
  const server = createServer(async (request, response) => {
    const [, isFile, token, method] = /^(\/file)?\/bot([^/]+)\/(.+)/.exec(request.url);
    const raw = await readText(request);
    const refuse = (error_code, description, parameters) =>
      response.writeHead(error_code).end(JSON.stringify({ ok: false, error_code, description, parameters }));
    if (token !== BOT_TOKEN) return refuse(401, "Unauthorized");
    if (isFile) return response.end(fake.files[method]);
    if (fake.failures[0]?.method === method)
      return refuse(fake.failures.shift().code, "Refused", { retry_after: fake.retryAfter });
    try {
      return response.end(
        JSON.stringify({
          ok: true,
          result: await methods[method](method === "sendDocument" ? raw : JSON.parse(raw || "{}")),
        }),
      );
    } catch (error) {
      problems.push(`${method}: ${error.message}`);
      return refuse(400, `Bad Request: ${error.message}`);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
    const file = `telegram-${expect.getState().currentTestName.replace(/\W+/g, "-")}.txt`;
    if (process.env.SCREENS) writeFiles(process.env.SCREENS, { [file]: messages.map(withTags).join("\n────\n") });
    // A hub that is killed between an edit and its record of it makes that edit again.
    expect(problems.filter((it) => !(fake.hubIsKilled && it.includes("not modified")))).toEqual([]);
  });

  const arrive = (update) => arrivals.emit("update", updates.push({ update_id: updates.length + 1, ...update }));
  /** The next message that matches, from the position `since`. */
  async function hears(pattern, since = 0) {
    const find = () => messages.slice(since).findLast(({ text }) => text.match(pattern));
    await expect.poll(() => (find() ? "heard" : messages.map(({ text }) => text.slice(0, 200)))).toBe("heard");
    return find();
  }
  return Object.assign(fake, {
    apiRoot: `http://127.0.0.1:${server.address().port}`,
    hears,
    /** As if no update had ever been confirmed. */
    redeliver() {
      confirmed = 0;
    },
    say(text, reply, { user = ME, ...more } = {}) {
      const since = messages.length;
      arrive({
        message: {
          message_id: ++serial,
          date: Math.floor(Date.now() / 1000),
          from: { id: user },
          chat: { id: user },
          text,
          ...more,
        },
      });
      return reply && hears(reply, since);
    },
    press: (message, label, user = ME) =>
      arrive({
        callback_query: {
          id: `${++serial}`,
          from: { id: user },
          data: message.buttons.find(({ text }) => text === label).callback_data,
          message: { message_id: message.message_id, chat: { id: ME } },
        },
      }),
  });
}

export async function withBot(options = {}) {
  const telegram = await startTelegram();
  const world = await createWorld({
    ...options,
    settings: { ...options.settings, telegram: { allowedUserIds: [ME], apiRoot: telegram.apiRoot } },
  });
  writeFiles(world.env.BATON_HOME, { ".env": `TELEGRAM_BOT_TOKEN=${BOT_TOKEN}` });
  await world.json("repo", "add", "--name", "app");
  await world.startHub();
  return { world, telegram };
}
