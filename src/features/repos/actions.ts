import { existsSync, mkdirSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import * as z from "zod/mini";
import { Refusal } from "../../core/errors.js";
import { refuseIfRunning } from "../../core/lifecycle.js";
import { stateOf, TASK_STATES } from "../../core/task.js";
import { type ActionContext, ANYONE, defineAction, LOCAL_ONLY, PEOPLE } from "../../engine/actions/action.js";
import { projectRoot } from "../../engine/actions/current-project.js";
import { text } from "../../engine/actions/fields.js";
import { configurationFor } from "../../engine/configuration.js";
import { outsideWorktrees } from "../../engine/files/task-location.js";
import { eraseRepository } from "../../store/purge.js";
import { isInside, statOf } from "../../system/paths.js";
import { dropCheckpoints } from "../../workspace/checkpoint.js";
import { BATON_IDENTITY, configValue, git } from "../../workspace/git.js";
import { describeHead, findRepository } from "../../workspace/repository.js";
import { closeTask } from "../accept/cleanup.js";
import { namedRepositories, registerRepository, repositoryNamed } from "./registry.js";
import { adoptMovedTasks } from "./relocation.js";
import { REPOSITORY_NAMES } from "./storage.js";

const name = z.optional(
  z.string().check(z.regex(/^[\p{L}\d][\p{L}\d_.-]*$/u, "may hold only letters, digits, dots and dashes")),
);

const rootOf = async (context: ActionContext, given: string | undefined): Promise<string> =>
  given ? repositoryNamed(context.app, given).path : projectRoot(context);

export const listRepositories = defineAction({
  summary: "List the registered repositories",
  input: z.object({}),
  callers: ANYONE,
  run(_input, { app }) {
    const open = app.store.tasks.inStates(TASK_STATES.filter((state) => state !== "done"));
    return namedRepositories(app).map((it) => ({
      ...it,
      exists: existsSync(it.path),
      openTasks: open.filter(({ repo }) => repo === it.path).length,
    }));
  },
});

export const addRepository = defineAction({
  summary: "Register a repository under a name",
  input: z.object({ path: z._default(text, "."), name }),
  callers: LOCAL_ONLY,
  async run(input, { app, actor, signal, cwd }) {
    const folder = outsideWorktrees(app, resolve(cwd, input.path));
    const repository = statOf(folder)?.isDirectory() ? await findRepository(folder) : undefined;
    if (!repository) throw new Refusal(`${folder} is no git repository. To make one: baton repo init ${input.path}`);
    const mended = await adoptMovedTasks({ app, actor, signal }, repository);
    return { ...registerRepository(app, repository.root, input.name), mended };
  },
});

export const initRepository = defineAction({
  summary: "Make a new repository with a starter AGENTS.md, and register it",
  input: z.object({ path: text, name }),
  callers: LOCAL_ONLY,
  async run(input, { app, cwd }) {
    const folder = resolve(cwd, input.path);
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
    await git({ root }, ["commit", "-m", "Start the project"], {
      env: (await configValue({ root }, "user.email")) ? {} : BATON_IDENTITY,
    });
    return registerRepository(app, root, input.name);
  },
});

export const describeRepository = defineAction({
  summary: "Show a repository: its branch, checks, tasks and cost",
  input: z.object({ name: z.optional(text) }),
  callers: PEOPLE,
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
});

export const removeRepository = defineAction({
  summary: "Forget a repository's name. Its tasks and files stay",
  input: z.object({ name: text }),
  callers: LOCAL_ONLY,
  run(input, { app }) {
    const found = repositoryNamed(app, input.name);
    app.store.collection(REPOSITORY_NAMES).remove(found.path);
    return found;
  },
});

export const purgeRepository = defineAction({
  summary: "Erase all that Baton keeps about a repository. No source file is touched",
  input: z.object({ name: z.optional(text) }),
  callers: LOCAL_ONLY,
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
      if (workspace.kind !== "folder" && existsSync(workspace.repository.gitDir))
        await dropCheckpoints(
          workspace,
          unlanded.map((ref) => basename(ref)),
        );
      rmSync(join(home.tasks, String(id)), { recursive: true, force: true });
    }
    const nested = namedRepositories(context.app).flatMap((it) =>
      it.path !== path && isInside(it.path, path) ? it.path : [],
    );
    await eraseRepository(store, { repo: path, tasks: tasks.map(({ id }) => id), nested }, context.actor);
    return { path, tasks: tasks.length, keptRefs };
  },
});
