import { expect, test } from "vitest";
import { fillTemplate, replaceReport } from "../../src/features/pull-requests/description.js";
import { excerptOfLog } from "../../src/forges/job-log.js";
import { knownSites, parseRemote, projectAt, pullRequestAt, variablesFor } from "../../src/forges/sites.js";

const SITES = knownSites([
  { type: "gitea", url: "https://git.example.com:3000/code/" },
  { type: "github", url: "https://GHE.example.com" },
]);

test.for([
  ["git@github.com:o/r.git", "https://github.com o/r"],
  ["ssh://git@ssh.github.com:443/o/r", "https://github.com o/r"],
  ["https://me:pw@GitHub.com/o/r.git/", "https://github.com o/r"],
  ["git@gitlab.com:group/sub/r.git", "https://gitlab.com group/sub/r"],
  ["https://git.example.com:3000/code/o/r", "https://git.example.com:3000/code o/r"],
  ["ssh://git@git.example.com:2222/o/r.git", "https://git.example.com:3000/code o/r"],
  ["https://ghe.example.com/o/r", "https://ghe.example.com o/r"],
  ["https://git.example.com/code/o/r", undefined],
  ["https://github.com.example.com/o/r", undefined],
  ["https://github.com@example.com/o/r", undefined],
  ["/srv/git/github.com/o/r.git", undefined],
])("the remote %s is %s", ([remote, expected]) => {
  const url = parseRemote(remote);
  const project = url && projectAt(url, SITES);
  expect(project && `${project.site.url} ${project.path}`).toBe(expected);
});

test("a pull request's address is read on every forge", () => {
  const read = (address) => pullRequestAt(address, SITES);
  expect(read("https://gitlab.com/g/s/r/-/merge_requests/7/diffs")).toMatchObject({ path: "g/s/r", number: 7 });
  expect(read("https://github.com/o/r/pull/12#discussion_r1")).toMatchObject({ path: "o/r", number: 12 });
  expect(read("https://github.com/o/r/issues/12")).toBeUndefined();
});

test("a token's variable serves one host", () => {
  const variables = (entries, env = {}) => {
    const sites = knownSites(entries);
    return Object.fromEntries(sites.map((site) => [new URL(site.url).host, variablesFor(site, sites, env)[0]]));
  };
  const own = { type: "gitlab", url: "https://lab.example.com" };
  expect(variables([])).toEqual({ "github.com": "GH_TOKEN", "gitlab.com": "GITLAB_TOKEN" });
  expect(variables([own])).toMatchObject({ "lab.example.com": "GITLAB_TOKEN", "gitlab.com": undefined });
  expect(variables([], { GITLAB_HOST: "https://lab.example.com" })["gitlab.com"]).toBeUndefined();
  const enterprise = { type: "github", url: "https://ghe.example.com", tokenEnv: "GH_TOKEN" };
  expect(variables([enterprise])).toMatchObject({ "ghe.example.com": "GH_TOKEN", "github.com": "GITHUB_TOKEN" });
});

test("the excerpt of a long log has its failure and its end, without the runner's noise", () => {
  const noise = (count) => Array.from({ length: count }, (_, at) => `  ✓ handles an error ${at}`);
  const lines = [
    ...noise(5000),
    "\u001b[31mTypeError: x is undefined\u001b[0m",
    "    at a.js:3",
    ...noise(5000),
    "1 failing",
    "Post job cleanup.",
    "git config",
  ];
  const excerpt = excerptOfLog(lines.map((it) => `2026-01-01T00:00:00.1234567Z ${it}`).join("\r\n"));
  expect(excerpt).toMatch(/\nTypeError: x is undefined\n {4}at a\.js:3\n[\s\S]*\[…\][\s\S]*1 failing$/);
  expect(excerpt.length).toBeLessThan(2000);
});

test("a description keeps the template, and what people add to it", () => {
  expect(fillTemplate("<!--\n## Summary\n-->\n- [ ] Tested", "Mine")).toBe(
    "Mine\n\n<!--\n## Summary\n-->\n- [ ] Tested",
  );
  expect(fillTemplate("\uFEFF### What does this do?\r\n", "Mine")).toBe("### What does this do?\n\nMine");
  expect(replaceReport("A\n<!-- baton report -->old<!-- /baton report -->\nB", "$& new")).toBe("A\n$& new\nB");
});
