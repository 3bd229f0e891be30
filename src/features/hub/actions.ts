import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod/mini";
import { messageOf, Refusal } from "../../core/errors.js";
import { isNewer } from "../../core/version.js";
import { type ActionContext, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { flag } from "../../engine/actions/fields.js";
import { boolean, string } from "../../engine/actions/outputs.js";
import { type App, logFile } from "../../engine/app.js";
import { joinedPath, lastingVariables } from "../../engine/environment/task-environment.js";
import {
  CLI_SCRIPT,
  DEFAULT_PORT,
  lastHub,
  privateSecret,
  runningHub,
  spawnHub,
  thisBuild,
} from "../../engine/hub-process.js";
import type { HubRecord } from "../../engine/storage.js";
import { sendSignal } from "../../system/process-family.js";
import { isAlive } from "../../system/process-table.js";
import { isService, loginShellEnvironment, userService } from "../../system/service.js";

const START_MS = 20_000;
const STOP_MS = 5000;
const POLL_MS = 25;

export const port = z.optional(
  z.int("must be a number").check(z.minimum(1, "must be above 0"), z.maximum(65_535, "must be below 65536")),
);

export const hubToken = (app: App): string =>
  privateSecret(app, "hub.token", () => randomBytes(32).toString("base64url"));

export const portIsTaken = (number: number): Refusal =>
  new Refusal(`Port ${number} is held by another program. Choose another: baton ui ${number + 1}`);

/** The exit code by which a hub that was started in the background says that. */
export const PORT_TAKEN = 98;

async function isHealthy({ port, process: { pid } }: HubRecord): Promise<boolean> {
  const health = await fetch(`http://127.0.0.1:${port}/health`, { signal: AbortSignal.timeout(STOP_MS) })
    .then((response) => response.json() as Promise<{ pid?: number }>)
    .catch(() => undefined);
  return health?.pid === pid;
}

export async function endHub(app: App): Promise<boolean> {
  const hub = runningHub(app);
  if (!hub) return false;
  sendSignal(hub.process.pid, "SIGTERM");
  for (let waited = 0; isAlive(hub.process); waited += POLL_MS) {
    if (waited === STOP_MS) sendSignal(hub.process.pid, "SIGKILL");
    await delay(POLL_MS);
  }
  return true;
}

/** Reuses a healthy hub, unless it is older or on another port than the one asked for. */
export async function ensureHub({ app, configFile }: ActionContext, wanted?: number): Promise<HubRecord> {
  const present = runningHub(app);
  const isSuitable = present && (wanted ?? present.port) === present.port && !isNewer(thisBuild(), present.build);
  if (isSuitable && (await isHealthy(present))) return present;
  await endHub(app);
  const number = wanted ?? lastHub(app)?.port ?? DEFAULT_PORT;
  const child = spawnHub(app, number, configFile);
  for (let waited = 0; waited < START_MS; waited += POLL_MS) {
    const [hasEnded, hub] = [child.exitCode !== null, runningHub(app)];
    if (hub && (await isHealthy(hub))) return hub;
    if (child.exitCode === PORT_TAKEN && !hub) throw portIsTaken(number);
    if (hasEnded && !hub) break;
    await delay(POLL_MS);
  }
  throw new Refusal(`The hub did not start. See why in ${logFile(app.home, "hub")}`);
}

/** A service has little more than PATH, so the hub fills the gaps with what a new terminal would have. */
export async function withLoginShell({ app, warn }: ActionContext): Promise<App> {
  if (!isService(app.env)) return app;
  try {
    const login = lastingVariables(await loginShellEnvironment(app.env));
    const env = { ...login, ...app.env, ...joinedPath(app.env, login) };
    app.secrets.learn(env);
    return { ...app, env, sharedEnv: env };
  } catch (error) {
    warn(`Your login shell's variables could not be read, so tasks made here will lack them: ${messageOf(error)}`);
    return app;
  }
}

export const signIn = defineAction({
  name: "sign-in",
  summary: "Start the hub if need be, and give the address that signs a browser in",
  input: z.object({ port }),
  output: z.object({ url: string, origin: string, token: string }),
  access: LOCAL_ONLY,
  command: {
    usage: "ui [port]",
    help: { group: "Screens", example: "baton ui", summary: "Open the web app, starting the hub if need be" },
    flags: [{ spec: "--no-browser", help: "only print the address" }],
  },
  needsOwnProcess: true,
  unredacted: true,
  async run(input, context) {
    const [origin, token] = [`http://127.0.0.1:${(await ensureHub(context, input.port)).port}`, hubToken(context.app)];
    return { url: `${origin}/#token=${token}`, origin, token };
  },
  text: ({ url }) => url,
});

export const stopHub = defineAction({
  name: "stop-hub",
  summary: "Stop the hub. Runs go on",
  input: z.object({}),
  output: z.object({ stopped: boolean }),
  access: LOCAL_ONLY,
  command: { usage: "serve --stop" },
  needsOwnProcess: true,
  run: async (_input, { app }) => ({ stopped: await endHub(app) }),
  text: ({ stopped }) => (stopped ? "The hub has stopped. Runs go on." : "No hub was running."),
});

export const installService = defineAction({
  name: "install-service",
  summary: "Write a user service that keeps the hub running",
  input: z.object({ port: flag("--port <n>", `${DEFAULT_PORT} by default`, port) }),
  output: z.object({ path: string, enable: string }),
  access: LOCAL_ONLY,
  command: { usage: "serve --install" },
  needsOwnProcess: true,
  run(input, { app }) {
    const argv = [process.execPath, CLI_SCRIPT, "serve", `--port=${input.port ?? lastHub(app)?.port ?? DEFAULT_PORT}`];
    const variables = { BATON_HOME: app.home.root, PATH: app.env.PATH ?? "" };
    const { file, text, enable } = userService(process.platform, argv, variables);
    const path = join(app.env.HOME ?? homedir(), file);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    return { path, enable };
  },
  text: ({ path, enable }) => `Wrote ${path}\nTo start it: ${enable}`,
});
