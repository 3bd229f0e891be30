import which from "which";
import * as z from "zod/mini";
import type { Guard } from "../../../core/agent.js";
import { isNewer } from "../../../core/version.js";
import { type ActionContext, ANYONE, defineAction } from "../../../engine/actions/action.js";
import { currentConfiguration, projectRoot } from "../../../engine/actions/current-project.js";
import { boolean, string } from "../../../engine/actions/outputs.js";
import { configurationFor } from "../../../engine/configuration.js";
import { explainError } from "../../../engine/errors.js";
import { runningHub } from "../../../engine/hub-process.js";
import { sandboxFault } from "../../../engine/sandbox/sandbox.js";
import { BackupFolder } from "../../../store/backup-folder.js";
import { desktopOf, notificationCommand } from "../../../system/desktop.js";
import { SANDBOX_NAME } from "../../../system/sandbox/confinement.js";
import { describeMachine, remedyFor } from "../../../system/sandbox/trial.js";
import { columns, plain } from "../../../text/format.js";
import { gitVersion } from "../../../workspace/repository.js";
import { type AgentReport, reportAgents } from "../../agents/reports.js";

const finding = z.object({ status: z.enum(["ok", "warning", "problem"]), topic: string, text: string });
type Finding = z.output<typeof finding>;

const MARKS = { ok: ["green", "✓"], warning: ["yellow", "!"], problem: ["red", "✗"] } as const;
const OVERDUE_MS = 2 * 86_400_000;

type Examination = (context: ActionContext) => Promise<(Omit<Finding, "topic"> & { topic?: string })[]>;

const ok = (text: string) => ({ status: "ok" as const, text });
const warning = (text: string) => ({ status: "warning" as const, text });
const problem = (text: string) => ({ status: "problem" as const, text });

const ENFORCED: Record<Guard, string> = {
  full: "every tool call passes the gate, in sub-agents too",
  partial: "the calls that it asks about pass the gate; see docs/security.md",
  none: "no call passes the gate, so below full-access it gets only a worktree",
};

function examineVersion({ version, tested, oldest, guard, confined }: AgentReport): Omit<Finding, "topic"> {
  if (oldest && version && isNewer(oldest, version))
    return warning(`${version} is older than ${oldest}, which Baton is tested with. Update it.`);
  if (tested && version && !version.startsWith(`${tested}.`)) {
    return warning(`${version} is outside the tested range, ${tested}.x. See what changed: baton agents changelog`);
  }
  return ok(`${version ?? "found"}, guard ${guard}: ${ENFORCED[guard]}; ${confined ? "confined" : "not confined"}`);
}

const examineSettings: Examination = async (context) => {
  const { app, configFile } = context;
  if (app.fault) return [warning("They can be checked once the database opens, since it holds what you have trusted.")];
  const configuration = configurationFor(app, { repo: await projectRoot(context), configFile });
  const { settings, problems, untrusted } = configuration;
  const agents = await reportAgents(app, configuration);
  const fault = await sandboxFault(settings, app.env);
  const sandbox = fault
    ? warning(
        `None: ${fault.text}. Commands ask instead, checks run unconfined, and hiding credentials is best effort. ${remedyFor(fault, describeMachine(app.env))}`,
      )
    : ok(`${SANDBOX_NAME} confines agents' commands${settings.sandbox.checks ? " and checks" : ""} below full-access`);
  const notReady = agents.some((agent) => agent.available) ? warning : problem;
  return [
    settings.checks.length > 0
      ? ok(`checks: ${settings.checks.join("; ")}`)
      : warning("No checks are set. See: baton init"),
    ...problems.map(problem),
    ...(untrusted.length > 0 ? [warning("Some of the project's settings are not trusted. See: baton trust")] : []),
    { ...sandbox, topic: "sandbox" },
    ...agents.map((agent) => ({ ...(agent.advice ? notReady(agent.advice) : examineVersion(agent)), topic: agent.id })),
  ];
};

const EXAMINATIONS: Record<string, Examination> = {
  async git() {
    const { version, supported } = await gitVersion();
    return [supported ? ok(version) : problem(`${version} is too old. Install git 2.38 or later.`)];
  },
  async store({ app }) {
    if (app.fault) return [problem(app.fault.replaceAll(/\.?\n/g, ". "))];
    app.store.db.requireSound();
    return [ok(app.home.root)];
  },
  async backups({ app }) {
    const [newest] = new BackupFolder(app.home.private).list();
    const lastWrite = app.fault ? undefined : app.store.log.readAll(app.store.log.lastSeq() - 1)[0]?.at;
    if (!newest) return lastWrite ? [warning("There is none yet. To take one: baton backup")] : [];
    const taken = `the newest is from ${new Date(newest.at).toISOString()}`;
    if (newest.kind === "unverified")
      return [warning(`${taken}, but its audit trail is broken. See: baton audit verify`)];
    return [(lastWrite ?? 0) - newest.at > OVERDUE_MS ? warning(`${taken}. To take one: baton backup`) : ok(taken)];
  },
  settings: examineSettings,
  async hub({ app }) {
    const hub = app.fault ? undefined : runningHub(app);
    const problems = Object.entries(hub?.problems ?? {}).map(([topic, text]) => ({ ...problem(text), topic }));
    return hub ? [ok(`running on port ${hub.port}`), ...problems] : [];
  },
  async jira(context) {
    const { app, signal } = context;
    const configuration = app.fault ? undefined : await currentConfiguration(context).catch(() => undefined);
    if (!configuration?.settings.jira.url || context.actor.kind === "agent") return [];
    const { Jira } = await import("../../../extensions/trackers/jira.js");
    await new Jira(configuration.settings.jira, { ...configuration.keys, ...app.env }, signal).requireSignIn();
    return [ok(`signed in to ${configuration.settings.jira.url}`)];
  },
  async desktop({ app }) {
    const platform = desktopOf(app.env);
    if (platform === "darwin")
      return [ok("osascript. If none shows, allow Script Editor under System Settings, Notifications")];
    const [program] = notificationCommand(platform, "", "");
    const isInstalled = which.sync(program, { path: app.env.PATH, nothrow: true });
    return [isInstalled ? ok(program) : warning(`Install ${program} for desktop notifications.`)];
  },
  async "pull requests"(context) {
    if (context.app.fault || context.actor.kind === "agent") return [];
    const forge = await (await import("../../pull-requests/destination.js")).diagnoseForge(context);
    return [forge.isReady ? ok(forge.text) : warning(forge.text)];
  },
};

export const doctor = defineAction({
  name: "doctor",
  summary: "Check that everything Baton needs is in place",
  input: z.object({}),
  output: z.object({ healthy: boolean, findings: z.array(finding) }),
  access: ANYONE,
  command: { usage: "doctor", help: { group: "Set up", example: "baton doctor" } },
  readOnly: true,
  runsWithoutStore: true,
  async run(_input, context) {
    const examined = Object.entries(EXAMINATIONS).map(async ([topic, examine]): Promise<Finding[]> => {
      const found = await examine(context).catch((error) => [problem(explainError(context.app.home, error))]);
      return found.map((finding) => ({ topic, ...finding }));
    });
    const findings = (await Promise.all(examined)).flat();
    return { healthy: findings.every(({ status }) => status !== "problem"), findings };
  },
  text: ({ findings }, paint) =>
    columns(findings.map(({ status, topic, text }) => [paint(MARKS[status][0], MARKS[status][1]), topic, plain(text)])),
  failed: ({ healthy }) => !healthy,
});
