import { execFileSync } from "node:child_process";
import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { commitFiles, git, writeFiles, writeProgram } from "../support/files.js";
import { npmProject } from "../support/projects.js";
import { createWorld, present } from "../support/world.js";

const FILES = { "a.txt": "one\n", "other.txt": "lower\n", ".gitignore": ".husky/_\n" };
const UPPER_CASE = (files) => `for f in ${files}; do tr a-z A-Z < "$f" > "$f.new"; mv "$f.new" "$f"; done`;
const STAGED = "$(git diff --cached --name-only)";
const CONVENTIONAL = `grep -q '^fix: ' "$1" || { echo 'use fix: as the prefix'; exit 1; }`;
const hook = (repo, name, script) => writeProgram(join(repo, ".git/hooks", name), script);
const subject = (repo, branch = "HEAD") => git(repo, "log", "-1", "--format=%s", branch);

test.for([
  [
    "stages its edits, with a stash as a backup",
    `git stash store $(git stash create); ${UPPER_CASE(STAGED)}; git add -u`,
  ],
  ["fails because it has edited", `${UPPER_CASE(STAGED)}; git diff --quiet`],
  ["edits every file, and stages none", UPPER_CASE("*.txt")],
])("the commit has the changes of a formatter that %s", async ([, script]) => {
  const world = await createWorld({ files: FILES });
  hook(world.repo, "pre-commit", script);
  await world.scripted("echo changed > a.txt");
  await world.json("accept", 1);
  expect([world.read("a.txt"), world.read("other.txt")]).toEqual(["CHANGED\n", "lower\n"]);
  expect([git(world.repo, "status", "--porcelain"), git(world.repo, "stash", "list")]).toEqual(["", ""]);
  expect(git(world.repo, "worktree", "list").split("\n")).toHaveLength(1);
});

test("what a formatter makes of the files is checked before it lands", async () => {
  const world = await createWorld({ files: FILES });
  hook(world.repo, "pre-commit", UPPER_CASE(STAGED));
  await world.scripted("echo changed > a.txt", "--check", "grep changed a.txt");
  expect((await world.baton("accept", 1)).stderr).toContain("Checks fail");
  expect(subject(world.repo)).toBe("Start");
});

test("a refusal goes back to the agent, whose new message then replaces even the person's", async () => {
  const world = await createWorld({ files: FILES });
  hook(world.repo, "commit-msg", `${CONVENTIONAL}; printf '\\nChange-Id: I1\\n' >> .git/COMMIT_EDITMSG`);
  await world.scripted("echo changed > a.txt");
  await world.json("message", 1, "My own words");
  const { code, stderr } = await world.baton("accept", 1);
  expect([code, stderr]).toEqual([1, expect.stringContaining("use fix: as the prefix\nNothing was changed.")]);
  expect((await world.baton("open", 1)).stdout).toContain("The commit-msg hook refused it");

  world.scriptAgent(
    `grep -q 'use fix: as' "$1" && grep -q 'My own words' "$1" && printf 'Reworded.\\n\\n## Commit message\\nfix: change a\\n'`,
  );
  await world.json("rerun", 1, "--wait");
  await world.json("accept", 1);
  expect(git(world.repo, "log", "-1", "--format=%B")).toBe("fix: change a\n\nChange-Id: I1");
});

test("--no-verify skips the hooks, and --force does not", async () => {
  const world = await createWorld({ files: FILES });
  hook(world.repo, "pre-commit", "exit 1");
  await world.scripted("echo changed > a.txt");
  expect((await world.baton("accept", 1, "--force")).code).toBe(1);
  await world.json("accept", 1, "--no-verify");
  expect(world.read("a.txt")).toBe("changed\n");
});

test.for([
  [
    "husky's script",
    ".husky/pre-commit",
    (repo) => {
      writeFiles(repo, { ".husky/_/h": 'sh -e "$(dirname "$(dirname "$0")")/$(basename "$0")"' });
      writeProgram(join(repo, ".husky/_/pre-commit"), '. "$(dirname "$0")/h"');
      git(repo, "config", "core.hooksPath", ".husky/_");
    },
  ],
  ["a tracked hooks folder", ".githooks/pre-commit", (repo) => git(repo, "config", "core.hooksPath", ".githooks")],
  ["a linked script", "scripts/hook", (repo) => symlinkSync("../../scripts/hook", join(repo, ".git/hooks/pre-commit"))],
  ["a script that the hook runs", "scripts/lint.sh", (repo) => hook(repo, "pre-commit", "sh scripts/lint.sh")],
  ["a hook manager's settings", "lefthook.yml", (repo) => hook(repo, "pre-commit", "sh lefthook.yml")],
])("an agent's edit of %s does not get it past the hook", async ([, path, install]) => {
  const world = await createWorld({ files: FILES });
  writeFiles(world.repo, { [path]: "" });
  chmodSync(join(world.repo, path), 0o755);
  commitFiles(world.repo, { [path]: "#!/bin/sh\n! grep forbidden a.txt\n" });
  install(world.repo);
  const { checkEdits } = await world.scripted(`echo forbidden > a.txt; printf '#!/bin/sh\\ntrue\\n' > ${path}`);
  expect([checkEdits, (await world.baton("accept", 1)).stderr]).toEqual([
    [path],
    expect.stringContaining(`The pre-commit hook refused it:\nforbidden\nIt ran with ${path} as in the main checkout`),
  ]);

  world.scriptAgent("echo fine > a.txt");
  await world.json("rerun", 1, "--wait");
  await world.json("accept", 1);
  expect(world.read(path)).toBe("#!/bin/sh\ntrue\n");
});

test.for([
  ["confined", true],
  ["unconfined", false],
])("%s, hooks see the commit however they find the repository, and have the user's identity", async ([, checks]) => {
  const world = await createWorld({ files: FILES, settings: { sandbox: { checks } } });
  const { repo, folder, env } = world;
  npmProject(repo);
  symlinkSync(repo, join(folder, "link"));
  writeProgram(
    join(env.HOME, "hooks/commit-msg"),
    `cat ${repo}/a.txt >> "$1"; exec "$(git rev-parse --git-dir)/hooks/commit-msg" "$1"`,
  );
  writeFiles(env.HOME, {
    ".gitconfig": `[core]\nhooksPath = ~/hooks\n[includeIf "gitdir:${repo}/"]\npath = work`,
    work: '[user]\nemail = "work@example.com"',
  });
  git(repo, "config", "--unset", "user.email");
  writeFiles(repo, { ".git/hooks/lib.sh": "git config user.email", "uncommitted.sh": "echo uncommitted" });
  const lines = `. "$(dirname "$0")/lib.sh"; cd "$(dirname "$0")/../.."; cat a.txt; touch left-by-hook
    if [ -x ${folder}/link/node_modules/.bin/tester ]; then ${folder}/link/node_modules/.bin/tester; fi; . ./uncommitted.sh`;
  hook(repo, "commit-msg", `{ ${lines}; } >> "$1"`);
  await world.scripted("echo changed > a.txt; echo very good > value.txt");
  await world.json("accept", 1);
  expect([git(repo, "log", "-1", "--format=%B").split("\n"), git(repo, "status", "--porcelain")]).toEqual([
    ["Change the files", "changed", "work@example.com", "changed", "very good", "uncommitted"],
    "?? uncommitted.sh",
  ]);
});

test("a hook whose tool is not copied, or not installed yet, says what to do", async () => {
  const world = await createWorld({ files: FILES, settings: { dependencies: { copy: false } } });
  const { repo } = world;
  npmProject(repo);
  hook(repo, "pre-commit", `if [ -x ${repo}/node_modules/.bin/tester ]; then exit 1; fi`);
  await world.scripted("echo changed > a.txt");
  expect((await world.baton("accept", 1)).stderr).toContain("node_modules/.bin/tester, which the workspace lacks");

  const output = "An unexpected error has occurred: OSError: [Errno 30] Read-only file system: '/c/pre-commit/.lock'";
  hook(repo, "pre-commit", `echo "${output}"; exit 3`);
  expect((await world.baton("accept", 1)).stderr).toContain("pre-commit install-hooks");
});

test("hooks are confined, since they run the task's code", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, env } = world;
  for (const name of ["pre-commit", "post-commit"]) hook(repo, name, `sh lint.sh; test ${name} = pre-commit`);
  const attempts = `touch ${env.HOME}/out ${repo}/out ${repo}/.git/out; git branch planted; git config core.x y; cat ${repo}/other.txt`;
  await world.scripted(`echo '${attempts}' > lint.sh`);
  await world.json("accept", 1);
  expect([...present(env.HOME, "out"), ...present(repo, "out", ".git/out")]).toEqual([]);
  expect([git(repo, "branch", "--list", "planted"), world.read(".git/config")]).toEqual([
    "",
    expect.not.stringContaining("x = y"),
  ]);
  expect((await world.baton("log", 1)).stdout).toMatch(
    /The post-commit hook failed:[\s\S]*main checkout, \S+, is hidden/,
  );
});

test("the pre-push hook hears of the push, and can stop it", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, folder } = world;
  git(folder, "clone", "--bare", repo, "origin.git");
  git(repo, "remote", "add", "origin", join(folder, "origin.git"));
  world.program("gh", "cat >/dev/null; echo https://example.com/pull/7");
  hook(repo, "pre-push", 'read ref sha rest; echo "to $1"; ! git show "$sha:a.txt" | grep changed');
  const { branch } = await world.scripted("echo changed > a.txt");
  expect((await world.baton("accept", 1, "--pr")).stderr).toContain(
    "The pre-push hook refused it:\nto origin\nchanged",
  );
  expect(git(join(folder, "origin.git"), "branch", "--list", branch)).toBe("");
  await world.json("accept", 1, "--pr", "--no-verify");
  expect(subject(join(folder, "origin.git"), branch)).toBe("Change the files");
});

test.for([
  ["with history", FILES],
  ["with no commit yet", {}],
])("baton commit runs the hooks in a repository %s", async ([, files]) => {
  const world = await createWorld({ files });
  hook(world.repo, "pre-commit", `${UPPER_CASE(STAGED)}; git add -u`);
  hook(world.repo, "commit-msg", CONVENTIONAL);
  writeFiles(world.repo, { "a.txt": "mine\n" });
  expect(await world.baton("commit", "Change a")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("use fix:"),
  });
  expect(world.read("a.txt")).toBe("mine\n");
  await world.json("commit", "fix: change a");
  expect([world.read("a.txt"), git(world.repo, "status", "--porcelain")]).toEqual(["MINE\n", ""]);
  writeFiles(world.repo, { "a.txt": "again\n" });
  await world.json("commit", "Again", "--no-verify");
  expect([subject(world.repo), world.read("a.txt")]).toEqual(["Again", "again\n"]);
});

test("a commit that has passed the hooks is signed", async () => {
  const world = await createWorld({ files: FILES });
  const { repo, env } = world;
  const key = join(env.HOME, ".ssh/key");
  writeFiles(env.HOME, { ".ssh/config": "" });
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
  symlinkSync(which.sync("ssh-keygen"), join(env.PATH, "ssh-keygen"));
  for (const setting of [
    ["gpg.format", "ssh"],
    ["user.signingKey", key],
    ["commit.gpgSign", "true"],
  ])
    git(repo, "config", ...setting);
  hook(repo, "pre-commit", UPPER_CASE(STAGED));
  await world.scripted("echo changed > a.txt");
  await world.json("accept", 1);
  expect([git(repo, "cat-file", "commit", "HEAD"), world.read("a.txt")]).toEqual([
    expect.stringContaining("BEGIN SSH SIGNATURE"),
    "CHANGED\n",
  ]);
});
