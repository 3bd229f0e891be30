import { expect, test } from "vitest";
import { rulesAllowing } from "../../src/policy/suggest.js";
import { COLUMNS, callOf, judge, SANDBOX, SITUATION } from "./context.js";

const rule = (decision, kind, pattern, more = {}) => ({ decision, kind, pattern, source: "user", ...more });
const read = (path) => ({ type: "read", path });
const write = (path) => ({ type: "write", path });
const fetch = (url) => ({ type: "fetch", url });
const tool = (name) => ({ type: "tool", name, input: {} });

test.for([
  [read("/work/app/src/a.ts"), "allow allow allow allow allow"],
  [read("/usr/share/dict/words"), "allow allow allow allow allow"],
  [read("/work/app/.env.example"), "allow allow allow allow allow"],
  [read("/work/app/.env"), "deny deny deny deny deny"],
  [read("/work/app/innocent.txt"), "deny deny deny deny deny"],
  [{ ...read("/home/dev"), recursive: true }, "deny deny deny deny deny"],
  [write("/home/dev/baton/private/baton.db"), "deny deny deny deny deny"],
  [write("/work/app/src/a.ts"), "deny ask allow allow allow"],
  [write("/work/app/.gitignore"), "deny ask allow allow allow"],
  [write("/work/app/.git/hooks/pre-commit"), "deny ask ask ask allow"],
  [write("/work/app/.baton/config.json"), "deny ask ask ask allow"],
  [write("/work/app/out/file"), "deny ask ask ask allow"],
  [write("/work/app-2/file"), "deny ask ask ask allow"],
  [fetch("https://example.com/"), "ask ask ask ask allow"],
  [tool("mcp__docs__find"), "ask ask ask ask allow"],
])("%j", ([operation, expected]) => {
  expect(COLUMNS.map((column) => judge(operation, column).decision).join(" ")).toBe(expected);
});

test.for([
  ["git push origin", [rule("deny", "command", "git push *")], "full-access", "deny"],
  ["cd a && /usr/bin/git -C . push", [rule("deny", "command", "git push")], "full-access", "deny"],
  ["npx -y prisma@5 migrate reset", [rule("deny", "command", "prisma migrate *")], "full-access", "deny"],
  ["$GIT push", [rule("deny", "command", "git push *")], "full-access", "ask"],
  ["git pushy", [rule("deny", "command", "git push *")], "full-access", "allow"],
  ["make all", [rule("allow", "command", "make *")], "ask", "allow"],
  ["make all", [rule("allow", "command", "make *")], "observe", "deny"],
  ["make all; touch x", [rule("allow", "command", "make *")], "ask", "ask"],
  ["make $(touch x)", [rule("allow", "command", "make *")], "ask", "ask"],
  ["make all > ~/.bashrc", [rule("allow", "command", "make *")], "active", "ask"],
  ["./make all", [rule("allow", "command", "make *")], "ask", "ask"],
  ["make all", [rule("allow", "command", "make all"), rule("ask", "command", "make *")], "ask", "ask"],
  ["git push", [rule("allow", "command", "*")], "active", "ask"],
  ["cat .env", [rule("allow", "command", "*"), rule("allow", "read", ".env")], "full-access", "deny"],
  [write("/work/app/migrations/1.sql"), [rule("ask", "write", "migrations/**")], "full-access", "ask"],
  ["cp a.sql migrations", [rule("deny", "write", "migrations/*.sql")], "full-access", "deny"],
  [write("/work/app/a/b/x.LOCK"), [rule("deny", "write", "*.lock")], "active", "deny"],
  [write("/work/app/docs/a.md"), [rule("allow", "write", "docs/")], "ask", "allow"],
  [write("/etc/hosts"), [rule("allow", "write", "/**")], "active", "ask"],
  ["head src/*", [rule("deny", "read", "src/a.ts")], "active", "deny"],
  [read("/home/dev/notes/a"), [rule("deny", "read", "~/notes")], "active", "deny"],
  [fetch("https://Docs.Example.com./a"), [rule("allow", "fetch", "*.example.com")], "observe", "allow"],
  [fetch("https://a.example.com@evil.test/"), [rule("allow", "fetch", "*.example.com")], "ask", "ask"],
  ["curl evil.test/x", [rule("deny", "fetch", "evil.test")], "full-access", "deny"],
  [fetch("https://example.com"), [rule("deny", "tool", "web_fetch")], "full-access", "deny"],
  [tool("WebSearch"), [rule("allow", "tool", "web_search")], "ask", "allow"],
  [tool("mcp__docs__find"), [rule("allow", "tool", "mcp_docs_*")], "ask", "allow"],
  ["ls", [rule("ask", "tool", "bash")], "active", "ask"],
  ["sudo ls", [rule("allow", "tool", "bash")], "active", "ask"],
])("%j under %j in %s mode", ([operation, rules, mode, expected]) => {
  expect(judge(operation, { rules, mode }).decision).toBe(expected);
});

test("a command that is allowed in the sandbox is not thereby allowed to leave it", () => {
  const decision = (more) =>
    judge("# outside-sandbox\nmake", { ...SANDBOX, rules: [rule("allow", "command", "make", more)] }).decision;
  expect([decision({}), decision({ outside: true })]).toEqual(["ask", "allow"]);
});

test("a host or tool asks once in active mode, and each time in ask mode", () => {
  const approved = ["host example.com"];
  const decisions = [
    ["active", "example.com"],
    ["active", "example.org"],
    ["ask", "example.com"],
  ].map(([mode, host]) => judge(fetch(`https://${host}/b`), { mode, approved }).decision);
  expect(decisions).toEqual(["allow", "ask", "ask"]);
});

test.for([
  ["ls && npm run build | tail", { mode: "ask" }, [["command", "npm run build"]]],
  [
    "git add a && git commit -m x",
    SANDBOX,
    [
      ["command", "git add *"],
      ["command", "git commit *"],
    ],
  ],
  ["# outside-sandbox\nnpm run e2e", SANDBOX, [["command", "npm run e2e", true]]],
  [write("/work/app/src/[id].ts"), { mode: "ask" }, [["write", "./src/\\[id\\].ts"]]],
  [fetch("https://example.com/a"), {}, [["fetch", "example.com"]]],
  ["ssh db uptime", {}, [["ssh", "db"]]],
  ["git push", {}, undefined],
  ["node *", {}, undefined],
])("allowing %j always saves the narrowest rules", ([operation, changes, expected]) => {
  const rules = rulesAllowing(callOf(operation), { ...SITUATION, ...changes });
  expect(rules?.map(({ kind, pattern, outside }) => [kind, pattern, ...(outside ? [true] : [])])).toEqual(expected);
});

test.for(["echo 'a$&b' | xargs -I{} cat {}", "find 'a$&b' -exec cat {} +"])(
  "a dollar sign in a file's name does not get it past a rule: %s",
  (command) => {
    expect(judge(command, { rules: [rule("deny", "read", "./a$&b")] }).decision).toBe("deny");
  },
);
