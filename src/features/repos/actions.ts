import { existsSync, mkdirSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import * as z from "zod/mini";
import { Refusal } from "../../core/errors.js";
import { dollars, plural } from "../../core/format.js";
import { refuseIfRunning } from "../../core/lifecycle.js";
import { OPEN_STATES, stateOf, TASK_STATES } from "../../core/task.js";
import { type ActionContext, ANYONE, defineAction, LOCAL_ONLY, PEOPLE } from "../../engine/actions/action.js";
import { projectRoot } from "../../engine/actions/current-project.js";
import { flag, text } from "../../engine/actions/fields.js";
import { boolean, number, numberOrNull, string, stringOrNull, strings } from "../../engine/actions/outputs.js";
import { configurationFor } from "../../engine/configuration.js";
import { outsideWorktrees } from "../../engine/files/task-location.js";
import { eraseRepository } from "../../store/repository-data.js";
import { expandHome, isInside, statOf } from "../../system/paths.js";
import { columns, indent, paragraphs, plain } from "../../text/format.js";
import { dropCheckpoints } from "../../workspace/checkpoint.js";
import { BATON_IDENTITY, configValue, git } from "../../workspace/git.js";
import { describeHead, findRepository } from "../../workspace/repository.js";
import { closeTask } from "../accept/cleanup.js";
import { dropUnusedEnvironments } from "../schedules/environment.js";
import { namedRepositories, registerRepository, repositoryNamed } from "./registry.js";
import { adoptMovedTasks } from "./relocation.js";
import { REPOSITORY_NAMES } from "./storage.js";

const name = flag(
  "--name <name>",
  "the name for add and init; the folder's by default",
  z.optional(z.string().check(z.regex(/^[\p{L}\d][\p{L}\d_.-]*$/u, "may hold only letters, digits, dots and dashes"))),
);
const registered = z.object({ name: string, path: string });

function renderRegistered({ path, name, mended = [] }: { path: string; name: string; mended?: number[] }): string {
  const moved = mended.length > 0 ? `\nIt has moved, so these tasks now use its new place: ${mended.join(", ")}` : "";
  return plain(`${path} is registered. Use it with: --repo ${name}${moved}`);
}

const rootOf = async (context: ActionContext, given: string | undefined): Promise<string> =>
  given ? repositoryNamed(context.app, given).path : projectRoot(context);

export const listRepositories = defineAction({
  name: "repos",
  summary: "List the registered repositories",
  input: z.object({}),
  output: z.array(z.extend(registered, { exists: boolean, openTasks: number })),
  access: ANYONE,
  command: {
    usage: ["repo", "repo list"],
    help: {
      group: "Many repositories",
      example: "baton repo add ~/code/api --name api",
      summary: "Repositories: list, add PATH, init PATH, info, remove NAME or purge",
    },
  },
  readOnly: true,
  run(_input, { app }) {
    const open = app.store.tasks.inStates(OPEN_STATES);
    return namedRepositories(app).map((it) => ({
      ...it,
      exists: existsSync(it.path),
      openTasks: open.filter(({ repo }) => repo === it.path).length,
    }));
  },
  text: (repositories, paint) => {
    const rows = repositories.map(({ name, path, exists, openTasks }) => [
      paint("bold", plain(name)),
      exists ? `${openTasks} open` : paint("red", "missing"),
      plain(path),
    ]);
    return columns(rows) || "No repository is registered. To add one: baton repo add PATH";
  },
});

export const addRepository = defineAction({
  name: "add-repo",
  summary: "Register a repository under a name",
  input: z.object({ path: z._default(text, "."), name }),
  output: z.extend(registered, { mended: z.array(number) }),
  access: LOCAL_ONLY,
  command: { usage: "repo add [path]" },
  async run(input, context) {
    const { app, cwd } = context;
    const path = expandHome(input.path, app.env.HOME);
    const folder = outsideWorktrees(app, resolve(cwd, path));
    const repository = statOf(folder)?.isDirectory() ? await findRepository(folder) : undefined;
    if (!repository) throw new Refusal(`${folder} is no git repository. To make one: baton repo init ${input.path}`);
    const mended = await adoptMovedTasks(context, repository);
    return { ...registerRepository(app, repository.root, input.name), mended };
  },
  text: renderRegistered,
});

export const initRepository = defineAction({
  name: "init-repo",
  summary: "Make a new repository with a starter AGENTS.md, and register it",
  input: z.object({ path: text, name }),
  output: registered,
  access: LOCAL_ONLY,
  command: { usage: "repo init [path]" },
  async run(input, { app, cwd }) {
    const folder = resolve(cwd, expandHome(input.path, app.env.HOME));
    if (existsSync(folder) && (!statOf(folder)?.isDirectory() || readdirSync(folder).length > 0)) {
      throw new Refusal(`${folder} is not empty. If it is a repository: baton repo add ${input.path}`);
    }
    mkdirSync(folder, { recursive: true });
    const root = realpathSync(folder);
    const starter =
      "Say here what this project is for.\n\n## Working here\n\n- Keep each change small, and cover it with a test.\n- List the commands that build and test it here.\n";
    writeFileSync(join(root, "AGENTS.md"), `# ${basename(root)}\n\n${starter}`);
    await git({ root }, ["init", `--initial-branch=${(await configValue({ root }, "init.defaultBranch")) ?? "main"}`]);
    await git({ root }, ["add", "AGENTS.md"]);
    const env = (await configValue({ root }, "user.email")) ? {} : BATON_IDENTITY;
    await git({ root }, ["commit", "-m", "Start the project"], { env });
    return registerRepository(app, root, input.name);
  },
  text: renderRegistered,
});

export const describeRepository = defineAction({
  name: "repo-info",
  summary: "Show a repository: its branch, checks, tasks and cost",
  input: z.object({ name: z.optional(text) }),
  output: z.object({
    name: stringOrNull,
    path: string,
    branch: stringOrNull,
    checks: strings,
    trusted: boolean,
    tasks: z.record(string, number),
    costUsd: numberOrNull,
  }),
  access: PEOPLE,
  command: { usage: "repo info [name]" },
  readOnly: true,
  async run(input, context) {
    const { store } = context.app;
    const path = await rootOf(context, input.name);
    const { settings, untrusted } = configurationFor(context.app, { repo: path, configFile: context.configFile });
    const states = store.tasks.inRepository(path).map(stateOf);
    return {
      name: store.collection(REPOSITORY_NAMES).get(path) ?? null,
      path,
      branch: await describeHead({ root: path }).then(
        ({ branch }) => branch,
        () => null,
      ),
      checks: settings.checks,
      trusted: untrusted.length === 0,
      tasks: Object.fromEntries(TASK_STATES.map((state) => [state, states.filter((it) => it === state).length])),
      costUsd: store.spending.totals([], { since: 0, repo: path })[0]?.costUsd ?? null,
    };
  },
  text: ({ name, path, branch, checks, trusted, tasks, costUsd }, paint) => {
    const counts = Object.entries(tasks).flatMap(([state, count]) =>
      count ? `${count} ${state.replace("_", " ")}` : [],
    );
    const facts = {
      Name: name ?? "not registered",
      Path: path,
      Branch: branch ?? "none",
      Checks: checks.join("; ") || "none",
      Settings: trusted ? "trusted" : "some wait for baton trust",
      Tasks: counts.join(", ") || "none",
      Cost: dollars(costUsd),
    };
    return columns(Object.entries(facts).map(([label, value]) => [paint("dim", label), plain(value)]));
  },
});

export const removeRepository = defineAction({
  name: "remove-repo",
  summary: "Forget a repository's name. Its tasks and files stay",
  input: z.object({ name: text }),
  output: registered,
  access: LOCAL_ONLY,
  command: { usage: "repo remove [name]" },
  run(input, { app }) {
    const found = repositoryNamed(app, input.name);
    app.store.collection(REPOSITORY_NAMES).remove(found.path);
    return found;
  },
  text: () => "The name is forgotten. Its tasks and files stay.",
});

export const purgeRepository = defineAction({
  name: "purge-repo",
  summary: "Erase all that Baton keeps about a repository. No source file is touched",
  input: z.object({ name: z.optional(text) }),
  output: z.object({ path: string, tasks: number, keptRefs: strings }),
  access: LOCAL_ONLY,
  command: { usage: "repo purge [name]", flags: [{ spec: "-y, --yes", help: "purge without asking" }] },
  async run(input, context) {
    const { store, home } = context.app;
    const path = await rootOf(context, input.name);
    const before = store.tasks.inRepository(path);
    before.forEach(refuseIfRunning);
    for (const task of before.filter(({ ending, warnings }) => !ending || warnings["left-behind"]))
      await closeTask(context, task.id);
    const tasks = before.map(({ id }) => store.tasks.get(id));
    const stuck = tasks.find(({ warnings }) => warnings["left-behind"]);
    if (stuck) throw new Refusal(`Nothing was erased. Task ${stuck.id}: ${stuck.warnings["left-behind"]}`);

    const keptRefs: string[] = [];
    for (const { id, workspace, ending, checkpoint } of tasks) {
      const unlanded = workspace.kind === "worktree" && ending?.how === "closed" && checkpoint ? [checkpoint.ref] : [];
      keptRefs.push(...unlanded);
      const keptNames = unlanded.map((ref) => basename(ref));
      if (workspace.kind !== "folder" && existsSync(workspace.repository.gitDir))
        await dropCheckpoints(workspace, keptNames);
      for (const folder of [home.tasks, home.sandboxes])
        rmSync(join(folder, String(id)), { recursive: true, force: true });
    }
    const nested = namedRepositories(context.app).flatMap((it) =>
      it.path !== path && isInside(it.path, path) ? it.path : [],
    );
    await eraseRepository(store, { repo: path, tasks: tasks.map(({ id }) => id), nested }, context.actor);
    dropUnusedEnvironments(context.app);
    return { path, tasks: tasks.length, keptRefs };
  },
  text: ({ tasks, keptRefs }) =>
    paragraphs(
      `Erased ${plural(tasks, "task")}.`,
      keptRefs.length > 0 && `Work that never landed stays in git:\n${indent(keptRefs.join("\n"))}`,
    ),
});
