import { AGENT_FACTS } from "../agents/facts.js";
import { proposeChecks } from "../config/init.js";
import { type Configuration, loadConfiguration } from "../config/load.js";
import { isSameCheck } from "../core/checks.js";
import { UsageError } from "../core/errors.js";
import type { TaskEvent } from "../core/events.js";
import { flows } from "../core/flow.js";
import { changeWarning } from "../core/lifecycle.js";
import type { Scheduling, Task } from "../core/task.js";
import type { Check } from "../core/workspace.js";
import type { App } from "./app.js";
import { underSnapshot } from "./gate/policy-snapshot.js";
import { POLICY_SNAPSHOTS, SAVED_RULES, SWITCHES, TRUSTED } from "./storage.js";

/** The settings in force for a repository, read from the main checkout and never from a task's worktree. */
export function configurationFor(
  { home, store, secrets, extraAgents }: App,
  { repo, configFile, assignment, hasForeignCode }: Pick<Task, "repo" | "configFile" | "assignment" | "hasForeignCode">,
): Configuration {
  const configuration = loadConfiguration({
    home,
    agentFacts: AGENT_FACTS,
    configFile,
    root: repo,
    trusted: store.collection(TRUSTED).get(repo),
    extraAgents,
    savedRules: store.collection(SAVED_RULES).get(repo),
    switches: store.collection(SWITCHES).get(repo),
  });
  secrets.learn(configuration.keys);
  if (hasForeignCode) return forForeignCode(configuration);
  const snapshot = assignment && store.collection(POLICY_SNAPSHOTS).get(assignment);
  return snapshot ? underSnapshot(configuration, snapshot) : configuration;
}

/** A settings file that is half-way through an edit must not end work that is under way. */
export function liveConfiguration(app: App, task: () => Task, notice: (text: string) => void): () => Configuration {
  let lastGood: Configuration | undefined;
  let reported: string | undefined;
  return () => {
    try {
      lastGood = configurationFor(app, task());
      reported = undefined;
    } catch (error) {
      if (!lastGood || !(error instanceof UsageError)) throw error;
      if (error.message !== reported)
        notice(`The settings have a mistake, so the earlier ones stay in force. ${error.message}`);
      reported = error.message;
    }
    return lastGood;
  };
}

/** Trust was given to the repository's own code. A stranger's gets no secrets, and never leaves the sandbox unasked. */
function forForeignCode({ settings, rules, ...rest }: Configuration): Configuration {
  const sandbox = { ...settings.sandbox, enabled: true, checks: true, setup: true, share: [] };
  return {
    ...rest,
    settings: { ...settings, sandbox, shareTokens: [], mcpServers: {} },
    rules: rules.filter(({ outside }) => !outside),
    agentFiles: {},
  };
}

export function schedulingOf({ parallel, settings }: Configuration): Scheduling {
  return { parallel, notify: settings.notifications };
}

/** The task's own checks run in its subfolder, and the project's at the root. */
export function checksOf(task: Task, { settings }: Configuration): Check[] {
  const own = (command: string): Check => (task.folder ? { command, folder: task.folder } : { command });
  const ofFlows = flows().flatMap((flow) => flow.checks?.(task) ?? []);
  const all = [...task.checks.map(own), ...settings.checks.map((command) => ({ command })), ...ofFlows.map(own)];
  return all.filter((check, index) => all.findIndex((it) => isSameCheck(it, check)) === index);
}

/** Raises or clears the warning that nothing tests the change, in a project that has something to run. */
export function noChecksWarning(task: Task, configuration: Configuration): TaskEvent[] {
  const lacksChecks =
    checksOf(task, configuration).length === 0 &&
    task.choices.mode !== "observe" &&
    !configuration.untrusted.some(({ kind }) => kind === "check");
  const proposed = lacksChecks ? proposeChecks(task.repo).checks : [];
  const text = `No check is set, so nothing tests this change. Add --check, or run baton init, which would propose: ${proposed.join("; ")}`;
  return changeWarning(task, "no-checks", proposed.length > 0 ? text : null);
}

/** Raises or clears the warning that project settings are being skipped. */
export function trustWarning(task: Task, configuration: Configuration): TaskEvent[] {
  const running = checksOf(task, configuration).map(({ command }) => command);
  const skipped = configuration.untrusted
    .filter(({ status, kind }) => status === "new" && kind !== "agent" && kind !== "key")
    .filter(({ value }) => !running.includes(value))
    .map(({ kind, label, value }) => (kind === "file" ? label : `${label}: ${value}`));
  const text = `These project settings are SKIPPED because they are not trusted: ${skipped.join("; ")}. Review them with: baton trust`;
  return changeWarning(task, "untrusted", skipped.length > 0 ? text : null);
}
