import { mkdirSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { installStamp } from "../../scripts/setup.js";
import { ROOT } from "../support/environment.js";
import { git, writeFiles } from "../support/files.js";
import { copyOfCheckout } from "../support/installing.js";
import { codeBlocksOf } from "../support/manual.js";
import { say, shell, write } from "../support/model/replies.js";
import { npmRegistry } from "../support/registries.js";
import { CLI, createWorld } from "../support/world.js";

/** Shaped like the tutorial's project: CommonJS, lint and test scripts, a development package and an ignored lockfile. */
const PROJECT = {
  "package.json": JSON.stringify({
    name: "bytes",
    scripts: { lint: "node --check index.js", test: "node test/parse.js" },
    devDependencies: { shout: "1.0.0" },
  }),
  ".gitignore": "node_modules/\npackage-lock.json\n",
  "Readme.md": "Units: KB\n",
  "index.js": "exports.parse = (text) => parseInt(text) * (/KB$/.test(text) ? 1024 : 1);\n",
  "test/parse.js": 'require("assert").equal(require("..").parse(require("shout")("1kb")), 1024);\n',
};
const FIXED = PROJECT["index.js"].replace("/KB$/", "/Ki?B$/");
const FIX = [write("index.js", FIXED), shell("npm test"), say("parse() now accepts KiB.")];

async function newUser() {
  const world = await createWorld({ files: PROJECT, agents: ["claude"] });
  writeFiles(world.env.HOME, {
    ".npmrc": `registry=${(await npmRegistry()).url}\naudit=false\nprefix=${world.folder}\n`,
    ".gitconfig": `[user]\nname = Test\nemail = test@example.com\n[url "${world.repo}"]\ninsteadOf = https://github.com/visionmedia/bytes.js.git\n`,
  });
  // Other tests run at the same time, so the hub must keep off its default port.
  await world.startHub();
  return world;
}

/** In the output that a page shows, "…" stands for any text. */
function expectShown(output: string, shown: string): void {
  for (const line of shown.split("\n").filter(Boolean)) {
    const parts = line.split("…").map((part) => part.replace(/[^\w ]/g, "\\$&"));
    expect(output).toMatch(new RegExp(`^${parts.join(".*")}$`, "m"));
  }
}

/** Types each line of the `sh` blocks. A `text` block is part of what the block before it prints. */
async function follow(world, blocks, folder: string): Promise<void> {
  let [cwd, output] = [folder, ""];
  for (const { lang, text } of blocks) {
    if (lang === "text") expectShown(output, text);
    if (lang !== "sh") continue;
    output = "";
    for (const line of text.split("\n")) {
      const { code, stdout, stderr } = await world.start(["-c", line], { program: "bash", cwd });
      expect(code, `${line}\n${stdout}${stderr}`).toBe(0);
      if (line.startsWith("cd ")) cwd = join(cwd, line.slice("cd ".length));
      output += stdout + stderr;
    }
  }
}

/** A clone whose packages are installed already, since there is no registry to get them from. */
function cloneOfBaton(folder: string): string {
  const clone = copyOfCheckout(folder);
  mkdirSync(join(clone, "node_modules"));
  const packages = readdirSync(join(ROOT, "node_modules")).filter((name) => !name.startsWith("."));
  for (const name of [".bin", ...packages])
    symlinkSync(join(ROOT, "node_modules", name), join(clone, "node_modules", name));
  const { stamp, wanted } = installStamp(clone);
  writeFileSync(stamp, wanted);
  return clone;
}

test("the README's commands install Baton and land a first task", { timeout: 600_000 }, async () => {
  const world = await newUser();
  const [install, ...firstTask] = codeBlocksOf("README.md");
  const clone = cloneOfBaton(world.folder);
  await follow(world, [install], clone);
  expect(realpathSync(join(world.env.PATH, "baton"))).toBe(join(clone, "dist/cli.js"));

  world.model.script(...FIX);
  await follow(world, firstTask, world.repo);
  expect(git(world.repo, "show", "--format=%s", "--name-only")).toBe("fix the retry bug\n\nindex.js");
});

test("the tutorial's commands print what it shows, and land the fix", { timeout: 300_000 }, async () => {
  const world = await newUser();
  symlinkSync(CLI, join(world.env.PATH, "baton"));
  git(world.repo, "tag", "3.1.2");
  world.model.script(...FIX, shell("echo KiB >> Readme.md"), say("Listed the new units."));

  await follow(world, codeBlocksOf("docs/tutorial.md"), world.folder);
  const project = join(world.folder, "bytes");
  expect(git(project, "show", "--format=", "--name-only", "tutorial")).toBe("Readme.md\nindex.js");
  expect(git(project, "status", "--porcelain")).toBe("");
  expect(await world.open()).toMatchObject({ state: "done", agent: "claude-code" });
});
