import which from "which";
import * as z from "zod/mini";
import type { Guard } from "../domain/agent.js";
import { configurationFor } from "../runner/configuration.js";
import { explainFault } from "../runner/faults.js";
import { runningHub } from "../runner/hub-process.js";
import { whyNoSandbox } from "../runner/sandbox.js";
import { BackupFolder } from "../store/backup-folder.js";
import { notificationCommand } from "../system/desktop.js";
import { SANDBOX_NAME } from "../system/sandbox/sandbox.js";
import { gitVersion } from "../workspace/repository.js";
import { ANYONE, type Context, defineAction } from "./action.js";
import { type AgentReport, reportAgents } from "./agent-reports.js";
import { projectRoot } from "./here.js";

export interface Finding {
  status: "ok" | "warning" | "problem";
  topic: string;
  text: string;
}

const OVERDUE_MS = 2 * 86_400_000;

type Examination = (context: Context) => Promise<(Omit<Finding, "topic"> & { topic?: string })[]>;

const ok = (text: string) => ({ status: "ok" as const, text });
const warning = (text: string) => ({ status: "warning" as const, text });
const problem = (text: string) => ({ status: "problem" as const, text });

function optionalProgram(name: string, purpose: string): Examination {
  return async ({ baton }) => [
    which.sync(name, { path: baton.env.PATH, nothrow: true }) ? ok(name) : warning(`Install ${name} for ${purpose}.`),
  ];
}

const ENFORCED: Record<Guard, string> = {
  full: "every tool call passes the gate, in sub-agents too",
  partial: "the calls that it asks about pass the gate; see docs/security.md",
  none: "no call passes the gate or the sandbox, so below full-access it gets only a worktree",
};

function examineVersion({ version, tested, guard }: AgentReport): Omit<Finding, "topic"> {
  if (tested && version && !version.startsWith(`${tested}.`)) {
    return warning(`${version} is outside the tested range, ${tested}.x. See what changed: baton agents changelog`);
  }
  return ok(`${version ?? "found"}, guard ${guard}: ${ENFORCED[guard]}`);
}

const examineSettings: Examination = async (context) => {
  const { baton, configFile } = context;
  if (baton.fault)
    return [warning("They can be checked once the database opens, since it holds what you have trusted.")];
  const configuration = configurationFor(baton, { repo: await projectRoot(context), configFile });
  const { settings, problems, untrusted } = configuration;
  const agents = await reportAgents(baton, configuration);
  const fault = await whyNoSandbox(settings, baton.env);
  const sandbox = fault
    ? warning(`None: ${fault}. Commands ask instead, checks run unconfined, and hiding credentials is best effort.`)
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
  async store({ baton }) {
    if (baton.fault) return [problem(baton.fault.replaceAll(/\.?\n/g, ". "))];
    baton.store.db.requireSound();
    return [ok(baton.home.root)];
  },
  async backups({ baton }) {
    const [newest] = new BackupFolder(baton.home.private).list();
    const lastWrite = baton.fault ? undefined : baton.store.log.readAll(baton.store.log.lastSeq() - 1)[0]?.at;
    if (!newest) return lastWrite ? [warning("There is none yet. To take one: baton backup")] : [];
    const taken = `the newest is from ${new Date(newest.at).toISOString()}`;
    if (newest.kind === "unverified")
      return [warning(`${taken}, but its audit trail is broken. See: baton audit verify`)];
    return [(lastWrite ?? 0) - newest.at > OVERDUE_MS ? warning(`${taken}. To take one: baton backup`) : ok(taken)];
  },
  settings: examineSettings,
  async hub({ baton }) {
    const hub = baton.fault ? undefined : runningHub(baton);
    const problems = Object.entries(hub?.problems ?? {}).map(([topic, text]) => ({ ...problem(text), topic }));
    return hub ? [ok(`running on port ${hub.port}`), ...problems] : [];
  },
  desktop: optionalProgram(notificationCommand(process.platform, "", "")[0], "desktop notifications"),
  "pull requests": optionalProgram("gh", "accept --pr"),
};

export const doctor = defineAction({
  summary: "Check that everything Baton needs is in place",
  input: z.object({}),
  callers: ANYONE,
  async run(_input, context) {
    const examined = Object.entries(EXAMINATIONS).map(async ([topic, examine]): Promise<Finding[]> => {
      const found = await examine(context).catch((error) => [problem(explainFault(context.baton.home, error))]);
      return found.map((finding) => ({ topic, ...finding }));
    });
    const findings = (await Promise.all(examined)).flat();
    return { healthy: findings.every(({ status }) => status !== "problem"), findings };
  },
});
