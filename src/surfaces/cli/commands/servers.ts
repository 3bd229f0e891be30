import { once } from "node:events";
import { cpSync } from "node:fs";
import { basename } from "node:path";
import { Refusal, UsageError } from "../../../core/errors.js";
import { DEFAULT_PORT } from "../../../engine/hub-process.js";
import { EXIT, type SurfaceCommand } from "../command.js";
import type { Session } from "../session.js";
import { CHOICE_FLAGS } from "./screens.js";

async function serve(session: Session, given: number | undefined, isBackground: boolean): Promise<number> {
  const { context } = session;
  if (context.actor.kind !== "local") throw new Refusal("An agent may not start the hub.");
  const [{ runHub }, { PORT_TAKEN, portIsTaken }] = await Promise.all([
    import("../../hub/hub.js"),
    import("../../../features/hub/actions.js"),
  ]);
  const port = given ?? DEFAULT_PORT;
  if (!(Number.isInteger(port) && port > 0 && port < 65_536))
    throw new UsageError("The port must be a number from 1 to 65535.");
  session.catchInterrupts();
  try {
    await runHub(context, port, () =>
      session.show({ port }, () => `The hub is on http://127.0.0.1:${port}. To sign in: baton ui`),
    );
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    context.warn(portIsTaken(port).message);
    return isBackground ? PORT_TAKEN : EXIT.failed;
  }
  // A long poll or an open socket must not hold up a stop.
  process.exit(EXIT.success);
}

async function setUpTelegram(session: Session, given: string | undefined): Promise<void> {
  const { prompt } = await import("../prompts.js");
  if (!given && session.interactive) session.say("In Telegram, send /newbot to @BotFather. It answers with a token.");
  const token =
    given ?? session.context.app.env.TELEGRAM_BOT_TOKEN ?? (session.interactive ? await prompt("Token: ") : undefined);
  const { username } = await session.invoke("check-bot", { token });
  const code = crypto.randomUUID().slice(-12);
  session.say(
    `Now open this link and press Start, so that the bot knows who you are:\nhttps://t.me/${username}?start=${code}`,
  );
  session.catchInterrupts();
  await session.print("connect-bot", { token, code });
}

export const serverCommands: SurfaceCommand[] = [
  {
    name: "serve",
    summary: "Run the hub in the foreground: the web app, the API, phones and Telegram",
    types: { port: "number" },
    command: {
      usage: "serve",
      help: { group: "Screens", example: "baton serve --port 4242" },
      flags: [
        { spec: "--port <n>", help: `${DEFAULT_PORT} by default` },
        { spec: "--background", help: "used by the commands that start it" },
      ],
    },
    run: (session, { port, background }) => serve(session, port as number | undefined, background === true),
  },
  {
    name: "relay",
    summary: "Run a relay for phones away from home; or copy out the phone app, to host it",
    command: {
      usage: "relay",
      help: { group: "Screens", example: "baton relay --port 8080" },
      flags: [
        { spec: "--port <n>", help: "4244 by default" },
        { spec: "--address <ip>", help: "127.0.0.1 by default, for a proxy that adds HTTPS" },
        { spec: "--copy-app <dir>", help: "write the phone app's files there" },
      ],
    },
    async run(session, { port = "4244", address = "127.0.0.1", copyApp }) {
      if (typeof copyApp === "string") {
        cpSync((await import("../../hub/static-files.js")).WEB_FOLDER, copyApp, { recursive: true });
        return session.show({ folder: copyApp }, () => `Serve ${copyApp} over HTTPS, on another host than the relay.`);
      }
      const relay = (await import("../../../relay/relay.js")).createRelay();
      await once(relay.listen(Number(port), String(address)), "listening").catch((error) => {
        throw new Refusal(`The relay cannot listen there: ${error.message}`);
      });
      session.show({ address, port: Number(port) }, () => `The relay is on ${address}:${port}.`);
    },
  },
  {
    name: "telegram",
    summary: "`telegram setup` connects a Telegram bot",
    command: {
      usage: "telegram <verb>",
      help: { group: "Screens", example: "baton telegram setup" },
      flags: [{ spec: "--token <token>", help: "the bot's token; - reads it from stdin" }],
    },
    async run(session, { verb, token }) {
      if (verb !== "setup") throw new UsageError("After telegram comes setup.");
      await setUpTelegram(session, token as string | undefined);
    },
  },
  {
    name: "mcp",
    summary: "Serve Baton's tasks to another agent, over MCP on stdio",
    command: {
      usage: "mcp",
      help: { group: "Other tools and machines", example: "claude mcp add baton -- baton mcp" },
    },
    run: async ({ context }) => (await import("../../protocols/mcp.js")).serveMcp(context),
  },
  {
    name: "acp",
    summary: "Be an agent for an editor, over ACP on stdio",
    command: {
      usage: "acp",
      help: { group: "Other tools and machines", example: "baton acp --agent codex" },
      flags: CHOICE_FLAGS,
    },
    async run({ context }, choices) {
      await (await import("../../protocols/acp.js")).serveAcp(context, choices);
      // A turn that was still being followed goes on in its worker.
      process.exit(EXIT.success);
    },
  },
  {
    name: "completion",
    summary: "Print completions for bash, zsh or fish",
    command: { usage: "completion [shell]", help: { group: "Set up", example: 'eval "$(baton completion bash)"' } },
    async run(session, { shell = basename(process.env.SHELL ?? "") }) {
      const script = (await import("../completion.js")).completionScript(String(shell));
      session.show({ script }, () => script);
    },
  },
];
