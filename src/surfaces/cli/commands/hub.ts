import { once } from "node:events";
import { Refusal, UsageError } from "../../../core/errors.js";
import { openBrowser } from "../../../system/desktop.js";
import { columns, localTime, plain, plural } from "../../text/text.js";
import { type CliCommand, EXIT } from "../command.js";
import { numberArgument, type Session, textArgument } from "../session.js";

async function serve(session: Session, given: number | undefined, isBackground: boolean): Promise<number> {
  const { context } = session;
  if (context.actor.kind !== "local") throw new Refusal("An agent may not start the hub.");
  const [{ runHub }, { PORT_TAKEN, portIsTaken }, { DEFAULT_PORT }] = await Promise.all([
    import("../../hub/hub.js"),
    import("../../../features/hub/actions.js"),
    import("../../../engine/hub-process.js"),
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
  if (!given && session.interactive)
    session.say(() => "In Telegram, send /newbot to @BotFather. It answers with a token.");
  const token =
    given ?? session.context.app.env.TELEGRAM_BOT_TOKEN ?? (session.interactive ? await prompt("Token: ") : undefined);
  const { username } = await session.invoke("check-bot", { token });
  const code = crypto.randomUUID().slice(-12);
  session.say(
    () =>
      `Now open this link and press Start, so that the bot knows who you are:\nhttps://t.me/${username}?start=${code}`,
  );
  session.show(
    await session.invoke("connect-bot", { token, code }),
    ({ user }) => `The bot is running, and answers only user ${user}.`,
  );
}

export const hubCommands: CliCommand[] = [
  {
    usage: "ui [port]",
    summary: "Open the web app, starting the hub if need be",
    example: "baton ui",
    options: [["--no-browser", "only print the address"]],
    async run(session, [port], { browser }) {
      const entrance = await session.invoke("sign-in", { port: numberArgument(port) });
      if (browser && !session.json) openBrowser(entrance.url, session.context.app.env);
      session.show(entrance, ({ url }) => url);
    },
  },
  {
    usage: "serve",
    summary: "Run the hub in the foreground: the web app, the API, phones and Telegram",
    example: "baton serve --port 4242",
    options: [
      ["--port <n>", "4242 by default"],
      ["--background", "used by the commands that start it"],
      ["--stop", "stop the hub that is running"],
      ["--install", "write a systemd or launchd user service"],
    ],
    async run(session, _args, options) {
      const port = numberArgument(options.port);
      if (options.stop)
        return void session.show(await session.invoke("stop-hub", {}), ({ stopped }) =>
          stopped ? "The hub has stopped. Runs go on." : "No hub was running.",
        );
      if (!options.install) return serve(session, port, options.background === true);
      return void session.show(
        await session.invoke("install-service", { port }),
        ({ path, enable }) => `Wrote ${path}\nTo start it: ${enable}`,
      );
    },
  },
  {
    usage: "pair",
    summary: "Pair a phone, on this network or through your relay",
    example: "baton pair",
    options: [
      ["--relay <url>", "your relay"],
      ["--client <url>", "where you host the phone app, or your proxy's address"],
      ["--address <ip>", "listen here; the private network's address by default"],
      ["--port <n>", "4243 by default"],
      ["--cert <file>", "serve HTTPS with this certificate"],
      ["--key <file>", "and this key"],
      ["--replace", "revoke the other devices once this one has paired"],
      ["--off", "revoke all devices, and stop listening"],
    ],
    async run(session, _args, options) {
      if (options.off)
        return session.show(
          await session.invoke("unpair", {}),
          ({ revoked }) => `Revoked ${plural(revoked, "device")}. Phones can no longer reach the hub.`,
        );
      const [offer, { renderUnicodeCompact }] = await Promise.all([
        session.invoke("pair", { ...options, port: numberArgument(options.port) }),
        import("uqr"),
      ]);
      session.show(
        offer,
        ({ link, page, code }) =>
          `${renderUnicodeCompact(link, { border: 2 })}\n\nScan this, or open ${link}\nOr open ${page} and type ${code}\nIt works once, for ten minutes.`,
      );
      if (offer.link.startsWith("http:"))
        session.say(
          () => "On plain HTTP, encryption stops listeners, but not someone on this network who can alter the page.",
        );
    },
  },
  {
    usage: "devices [verb] [id]",
    summary: "List the paired phones, or revoke one",
    example: "baton devices revoke 1a2b3c4d",
    async run(session, [verb, revoke]) {
      if (verb !== undefined && (verb !== "revoke" || !revoke))
        throw new UsageError("After devices comes revoke and a device's id.");
      session.show(
        await session.invoke("devices", { revoke }),
        (all) =>
          columns(all.map(({ id, name, expiresAt }) => [id, plain(name), `until ${localTime(expiresAt)}`])) ||
          "No device is paired.",
      );
    },
  },
  {
    usage: "relay",
    summary: "Run a relay for phones away from home; or copy out the phone app, to host it",
    example: "baton relay --port 8080",
    options: [
      ["--port <n>", "4244 by default"],
      ["--address <ip>", "127.0.0.1 by default, for a proxy that adds HTTPS"],
      ["--copy-app <dir>", "write the phone app's files there"],
    ],
    async run(session, _args, { port = "4244", address = "127.0.0.1", copyApp }) {
      if (typeof copyApp === "string") {
        (await import("node:fs")).cpSync((await import("../../hub/static-files.js")).WEB_FOLDER, copyApp, {
          recursive: true,
        });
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
    usage: "telegram <verb>",
    summary: "`telegram setup` connects a Telegram bot",
    example: "baton telegram setup",
    options: [["--token <token>", "the bot's token; - reads it from stdin"]],
    async run(session, [verb], { token }) {
      if (verb !== "setup") throw new UsageError("After telegram comes setup.");
      await setUpTelegram(session, await textArgument(token as string | undefined));
    },
  },
];
