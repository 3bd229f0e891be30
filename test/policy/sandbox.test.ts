import { describe, expect, test } from "vitest";
import { mayReach } from "../../src/policy/hosts.js";
import { rulesAllowing } from "../../src/policy/suggest.js";
import { CORPUS, callOf, judge, SITUATION } from "./context.js";

const REGISTRIES = { npm: ["registry.npmjs.org"], python: ["pypi.org", "files.pythonhosted.org"], cargo: [], go: [] };
const inWorktree = (changes = {}, sandbox = {}) => ({
  ...changes,
  sandbox: { allowedHosts: [], isWorktree: true, registries: (name) => REGISTRIES[name], ...sandbox },
});
const rule = (kind, pattern, decision, more) => ({ kind, pattern, decision, source: "user", ...more });

describe("in a worktree's sandbox", () => {
  test.for([
    "git add -A",
    "git commit -m x",
    "git stash pop",
    "git rebase -i main",
    "pkill node",
    "nc -z localhost 3000",
  ])("%s passes", (command) =>
    expect(judge(command, inWorktree())).toMatchObject({ decision: "allow", confined: true }),
  );

  test.for(["rm -rf dist", "git reset --hard", "git clean -fdx", "find . -name '*.pyc' -delete", "$CC main.c"])(
    "%s passes after a checkpoint, but asks in place and in ask mode",
    (command) => {
      expect(judge(command, inWorktree())).toMatchObject({ decision: "allow", confined: true, needsCheckpoint: true });
      expect(judge(command, inWorktree({}, { isWorktree: false })).decision).toBe("ask");
      expect(judge(command, inWorktree({ mode: "ask" })).decision).toBe("ask");
    },
  );

  test.for([
    ...["git push", "git fetch", "git submodule update", "git config --global a.b c", "git -C ../other commit"],
    ...["npm publish", "rm -rf ../other", "rm -rf .git", "rm -rf dist && git push", "# outside-sandbox\nrm -rf dist"],
  ])("%s asks, to run outside", (command) =>
    expect(judge(command, inWorktree())).toMatchObject({ decision: "ask", confined: false }),
  );

  test("nothing that is forbidden or unreadable passes, and a rule can't be dodged by a variable", () => {
    const firm = CORPUS.filter(({ expected }) => !expected.endsWith("allow")).flatMap(({ commands }) => commands);
    expect(firm.filter((command) => judge(command, inWorktree()).decision === "allow")).toEqual([]);
    expect(judge("$X deploy", inWorktree({ rules: [rule("command", "make deploy", "deny")] })).decision).toBe("ask");
  });

  test("an agent that is wholly inside is refused what would need to leave", () => {
    const context = inWorktree({}, { holdsAgent: true });
    expect(["git push", "touch ../x", "git commit -m x"].map((it) => judge(it, context).decision)).toEqual([
      "deny",
      "deny",
      "allow",
    ]);
  });
});

describe("hosts", () => {
  test.for([
    ["npm ci", "sandbox:registry", REGISTRIES.npm],
    ["python3 -m pip install x", "sandbox:registry", REGISTRIES.python],
    ["# allow-host pypi.org\nmake", "sandbox:registry", REGISTRIES.python],
    ["curl https://example.com/a", "sandbox:host", ["example.com"]],
    ["npm ci && curl example.com", "sandbox:host", ["registry.npmjs.org", "example.com"]],
    ["# allow-host localhost:5432 localhost * *.com\npytest", "sandbox:host", ["localhost:5432"]],
  ])("%j asks for its hosts by name, and stays confined", ([command, name, hosts]) => {
    const asked = judge(command, inWorktree());
    expect(asked).toMatchObject({ decision: "ask", confined: true, rule: name, hosts });
    expect(asked.reason).toContain(hosts.join(", "));
    expect(judge(command, inWorktree({ approved: hosts.map((it) => `reach ${it}`) })).decision).toBe("allow");
    const saved = rulesAllowing(callOf(command), { ...SITUATION, ...inWorktree() });
    expect(saved.map(({ kind, pattern }) => `${kind} ${pattern}`)).toEqual(hosts.map((it) => `host ${it}`));
  });

  test("a rule that allowed an install outside still does", () => {
    const rules = [rule("command", "npm ci", "allow")];
    expect(judge("npm ci", inWorktree({ rules }))).toMatchObject({ decision: "allow", confined: false });
  });

  test("a port is matched exactly, and a rule that denies beats the setting and an approval", () => {
    const policy = {
      allowedHosts: ["localhost:5432", "*.example.com"],
      rules: [rule("host", "bad.example.com", "deny")],
      approved: ["reach bad.example.com"],
    };
    const addresses = [
      "127.0.0.1:5432",
      "localhost:5433",
      "a.example.com:443",
      "bad.example.com:443",
      "example.org:5432",
    ];
    expect(addresses.filter((it) => mayReach(it, policy))).toEqual(["127.0.0.1:5432", "a.example.com:443"]);
  });
});
