import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import which from "which";
import { startCommandRelay } from "../../src/system/sandbox/command-relay.js";
import { SandboxSession } from "../../src/system/sandbox/session.js";
import { scratchFolder } from "../support/scratch.js";

const { PATH } = process.env;

/** A relay that has run one command. Each command sees `rules.current` as it was when its runner was prepared. */
async function usedRelay() {
  const [folder, cwd, temp] = [scratchFolder(), scratchFolder(), scratchFolder()];
  const over = new AbortController();
  const sessions = [];
  onTestFinished(() => {
    vi.useRealTimers();
    over.abort();
    for (const { program } of sessions) program.child.kill("SIGKILL");
  });
  async function session() {
    if (sessions.at(-1)?.signal.aborted === false) return sessions.at(-1);
    sessions.push(await SandboxSession.start({ writable: [cwd], readOnly: [], hidden: [], needed: [cwd], temp }, PATH));
    await sessions.at(-1).serve(() => undefined);
    return sessions.at(-1);
  }

  // Only a test moves the clock, so that no head start runs out on a busy machine.
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  const relay = await startCommandRelay(folder, { bash: which.sync("bash"), cat: which.sync("cat") }, over.signal);
  const rules = { current: "old" };
  function offer(command) {
    let markPrepared = () => undefined;
    const prepared = new Promise((resolve) => {
      markPrepared = resolve;
    });
    async function prepare(env) {
      const ready = { session: await session(), env: { ...env, RULES: rules.current } };
      markPrepared();
      return ready;
    }
    const line = relay.standInFor({ command, cwd, prepare, onStart: () => undefined, finish: async () => "" });
    const run = async (env = {}) => (await promisify(execFile)("sh", ["-c", line], { env: { PATH, ...env } })).stdout;
    return { prepared, run };
  }
  await offer("true").run();
  return { offer, rules, sessions, cwd };
}

test("a command that was made ready runs only when the agent starts it", async () => {
  const { offer, cwd } = await usedRelay();
  await offer("touch abandoned").prepared;
  const wanted = offer("echo ran");
  await wanted.prepared;
  expect([await wanted.run(), existsSync(join(cwd, "abandoned"))]).toEqual(["ran\n", false]);
});

test("a command gets the variables of the shell that starts it, not those of the last", async () => {
  const { offer } = await usedRelay();
  const { prepared, run } = offer("echo $COLOUR");
  await prepared;
  expect(await run({ COLOUR: "red" })).toBe("red\n");
});

test("a command that starts late, or after another, is prepared again", async () => {
  const { offer, rules } = await usedRelay();
  const late = offer("echo $RULES");
  await late.prepared;
  rules.current = "newer";
  vi.advanceTimersByTime(1000);
  expect(await late.run()).toBe("newer\n");

  const [first, second] = [offer("true"), offer("echo $RULES")];
  await second.prepared;
  await first.run();
  rules.current = "newest";
  expect(await second.run()).toBe("newest\n");
});

test("a command whose sandbox has ended meanwhile runs in a new one", async () => {
  const { offer, sessions } = await usedRelay();
  const { prepared, run } = offer("echo ran");
  await prepared;
  sessions[0].program.child.kill("SIGKILL");
  await once(sessions[0].signal, "abort");
  expect(await run()).toBe("ran\n");
});
