import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { keyOfCode, newKeyPair, SecureChannel } from "../../src/channel/secure-channel.js";
import { decisionIn, jsonIn } from "../../src/core/answer.js";
import { MAX_TEXT_BYTES } from "../../src/core/limits.js";
import { mentionsIn } from "../../src/core/mentions.js";
import { Secrets } from "../../src/core/secrets.js";
import { titleOf } from "../../src/core/task.js";
import { checksIn } from "../../src/features/specs/document.js";
import { estimateCost } from "../../src/models/prices.js";
import { replaceFormulas } from "../../src/presenters/formulas.js";
import { parseSlash, SLASH_COMMANDS } from "../../src/surfaces/slash/interpreter.js";
import { judge } from "../policy/context.js";
import { damaged, EFFORT, runs } from "../support/fuzz.js";
import { say } from "../support/model/replies.js";
import { createWorld } from "../support/world.js";

vi.setConfig({ testTimeout: 120_000 * EFFORT });

const PIECES = [
  "@",
  "/",
  "`",
  '"',
  "(",
  ".",
  " ",
  "\n",
  "\r\n",
  "a",
  "-",
  "=",
  "#",
  "$",
  "1",
  "\0",
  "é",
  "\ud83d",
  "key",
  "## Done when\n",
  "## Needs human decision\nREQUIRED: yes\nQUESTION:",
];
const piece = fc.constantFrom(...PIECES);
const prose = fc.array(piece, { maxLength: 20 }).map((it) => it.join(""));

test("a tag is a part of the text that follows an @, and code holds none", () => {
  const property = fc.property(prose, (text) => {
    for (const tag of mentionsIn(text)) expect(text.includes(`@${tag}`) || text.includes(`@"${tag}"`)).toBe(true);
    expect(mentionsIn(`\`${text.replaceAll("`", "")}\` (@a/b.ts).`)).toEqual(["a/b.ts"]);
  });
  fc.assert(property, runs(2000));
});

test("a slash command's text reaches it whole, and no other line is one", () => {
  const property = fc.property(prose, (text) => {
    expect(parseSlash(`/Note@a_bot ${text}`)).toEqual({ name: "note", text: text.trim() });
    expect([parseSlash(`a${text}`), parseSlash(`/etc/${text}`)]).toEqual([undefined, undefined]);
  });
  fc.assert(property, runs(2000));
});

const SECRETS = new Secrets({});
const READERS = [
  mentionsIn,
  parseSlash,
  decisionIn,
  checksIn,
  jsonIn,
  titleOf,
  (it) => SECRETS.redact(it),
  (it) => replaceFormulas(it, String),
];

// A pattern that backtracks would take hours on these, so the test's own timeout is the check.
test("the longest text allowed, however repetitive, gets through every reader of text", () => {
  const longest = (start, unit) => `${start.padEnd(MAX_TEXT_BYTES - 1, unit)}!`;
  const starts = fc.constantFrom("", "## Done when\n", "## Done when\n- `a`", "```json\n", "/note ", "$");
  const property = fc.property(starts, fc.array(piece, { minLength: 1, maxLength: 3 }), (start, pieces) => {
    for (const read of READERS) expect(() => read(longest(start, pieces.join("")))).not.toThrow();
  });
  const examples = [
    ["", [" "]],
    ["## Done when\n", [" "]],
    ["```json\n", ["\n"]],
    [`-----BEGIN ${"PRIVATE"} KEY-----`, [" "]],
  ];
  fc.assert(property, { ...runs(6), examples });
  for (const unit of ["a", "/a", "*a", "a "])
    expect(judge("python -c ".padEnd(120_000, unit)).decision).not.toBe("allow");
});

test("token counts that contradict each other leave the cost unknown", () => {
  expect(estimateCost("openai", "gpt-5", { inputTokens: 1, cachedTokens: 9, outputTokens: 1 })).toBeNull();
});

function pairedChannels() {
  const [codeKey, toHost, toPhone] = [keyOfCode("code"), [], []];
  const end = (outbox) => new SecureChannel({ keys: newKeyPair(), codeKey }, (frame) => outbox.push(frame), 200_000);
  const [phone, host] = [end(toHost), end(toPhone)];
  phone.open();
  return { phone, host, toHost, toPhone };
}

const flipped = (frame, at) => frame.map((byte, index) => (index === at % frame.length ? byte ^ 1 : byte));

test("no altered, cut, replayed or made-up frame is taken, and the real ones still are", () => {
  const property = fc.property(fc.nat(), fc.uint8Array(), fc.constantFrom(0, 59_990, 130_000), (at, noise, size) => {
    const stranger = pairedChannels();
    expect(() => stranger.host.receive(flipped(stranger.toHost[0], at))).toThrow();
    const { phone, host, toHost, toPhone } = pairedChannels();
    host.receive(toHost.pop());
    phone.receive(toPhone.pop());
    host.receive(toHost.pop());
    const message = { text: "x".repeat(size) };
    phone.send(message);
    const taken = toHost.map((frame) => {
      for (const forged of [flipped(frame, at), frame.subarray(0, at % frame.length), noise])
        expect(() => host.receive(forged)).toThrow();
      const result = host.receive(frame);
      expect(() => host.receive(frame)).toThrow();
      return result;
    });
    expect(taken.at(-1)).toEqual(message);
    phone.send({ text: "x".repeat(200_001) });
    expect(() => toHost.slice(taken.length).map((frame) => host.receive(frame))).toThrow("over the limit");
  });
  fc.assert(property, runs(15));
});

async function withHub() {
  const world = await createWorld({ agents: [] });
  await world.scripted("echo a > a.txt");
  const hub = await world.startHub();
  async function post(path, body, token = hub.token) {
    const response = await fetch(hub.origin + path, {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    });
    return { ...(await response.json()), status: response.status };
  }
  return {
    ...world,
    post,
    count: () => world.withDatabase((db) => db.prepare("SELECT count(*) FROM tasks").pluck().get()),
  };
}

test("a damaged bundle is taken whole or refused with no task made", async () => {
  const { json, post, count } = await withHub();
  const { token } = await json("handoff");
  const lists = { done: ["a"], remaining: ["b"], questions: ["c"], risks: ["d"] };
  const bundle = { version: 1, repository: "repo", spec: "Go", ...lists, conversation: { agent: "script", id: "c" } };
  const property = fc.asyncProperty(
    fc.oneof(
      damaged({ bundle }),
      prose.map((spec) => ({ bundle: { ...bundle, spec } })),
    ),
    async (body) => {
      const [{ binding }, before] = [
        await post("/handoff/bind", { worker: "desk", repository: "repo" }, token),
        count(),
      ];
      const { status, duplicate, error = "" } = await post("/handoff/bundle", { ...body, binding }, token);
      expect([status < 500, count() - before], error).toEqual([true, Number(status === 200 && !duplicate)]);
    },
  );
  await fc.assert(property, runs(50));
  expect(await json("list")).toHaveLength(count());
});

test("any slash command with any arguments gets a result or a refusal", async () => {
  const { post, model } = await withHub();
  model.always(say("Fine."));
  const word = fc.oneof(
    prose,
    fc.constantFrom("1", "0", "99", "-1", "1e99", "show", "diff", "__proto__", "constructor", "--all", "a=b", "{"),
  );
  const names = SLASH_COMMANDS.map(({ usage }) => usage.split(" ")[0]).filter((it) => !it.includes("changelog"));
  const property = fc.asyncProperty(
    fc.constantFrom(...names),
    fc.array(word, { maxLength: 3 }),
    fc.constantFrom(1, undefined),
    async (name, words, task) => {
      const { status, error } = await post("/api/actions/say?repo=repo", { task, text: `/${name} ${words.join(" ")}` });
      expect(status, error).toBeLessThan(500);
    },
  );
  await fc.assert(property, { ...runs(200), endOnFailure: true });
});
