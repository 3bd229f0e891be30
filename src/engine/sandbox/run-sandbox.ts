import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Configuration } from "../../config/load.js";
import type { Agent, Environment, JobSandbox } from "../../core/agent.js";
import { messageOf } from "../../core/errors.js";
import type { PublishedPort } from "../../core/hosts.js";
import type { CommandOperation } from "../../core/operation.js";
import type { RuleKind } from "../../core/rule.js";
import { isSecretName, withoutSecrets } from "../../core/secrets.js";
import { modeOf, type Task } from "../../core/task.js";
import type { PolicyContext } from "../../policy/context.js";
import { isInside, realFolder } from "../../system/paths.js";
import { ProcessFamily } from "../../system/process-family.js";
import { findProgram, type Starter } from "../../system/program.js";
import type { CommandRelay } from "../../system/sandbox/command-relay.js";
import { HAS_NAMESPACES } from "../../system/sandbox/confinement.js";
import type { SandboxSession } from "../../system/sandbox/session.js";
import { withTempFolder } from "../../system/temp-folder.js";
import type { AgentGit } from "../../workspace/agent-git.js";
import { taskVariables } from "../checks/project-command.js";
import { type Protection, policyContextOf } from "../gate/policy-context.js";
import type { StepContext } from "../worker/step-context.js";
import { agentGitFor, gitWrapperVariables, withAgentGit } from "./agent-git.js";
import { extend, filesUnderRules, sandboxFolder, withHome } from "./confinement.js";
import { agentHints } from "./hints.js";
import type { Launched } from "./launch.js";
import type { Sandbox, SandboxPlan } from "./sandbox.js";

const RESTARTED = "The sandbox was started afresh, so what ran in its background has ended.";

/**
 * Git can't merge or rebase across a file that is locked. In a worktree, settings count only where the agent has loaded
 * trusted ones, since it would load a change to them too.
 */
function mustStayLocked(paths: string[], { workspace }: Task, { agentFiles }: Configuration): string[] {
  if (workspace.kind !== "worktree") return paths;
  const hasTrusted = Object.keys(agentFiles).length > 0;
  return paths.filter((path) => basename(path) === ".git" || (hasTrusted && basename(path) !== ".baton"));
}

/** The one sandbox of an agent's turn. It starts with the agent or its first confined command, and all in it ends with the turn. */
export class RunSandbox {
  /** Whether the agent's whole process runs inside. That is settled when it starts. */
  readonly holdsAgent: boolean;
  /** Hosts that a confined agent's own process may reach. */
  readonly agentHosts: string[] = [];
  readonly #git: AgentGit | undefined;
  readonly #over = new AbortController();
  readonly #processes = new ProcessFamily();
  #relay: Promise<CommandRelay> | undefined;
  #current: (Launched & { fingerprint: string }) | undefined;
  /** Where the latest command ran. */
  #lastUsed: SandboxSession | undefined;
  #warming: Promise<unknown> | undefined;
  #ports = "[]";
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    readonly ctx: StepContext,
    readonly run: number,
    /** Undefined for a command that Baton itself passes through the gate. */
    readonly agent: Agent | undefined,
    readonly sandbox: Sandbox,
    /** Out of the sandbox's reach, unless the agent itself is inside. */
    readonly scratch: string,
  ) {
    const task = ctx.journal.task();
    this.holdsAgent = !sandbox.fault && agent?.processSandbox !== undefined && modeOf(task, run) !== "full-access";
    if (task.workspace.kind === "worktree") this.#git = agentGitFor(ctx.app.home, ctx.env, task.id, task.workspace);
  }

  /** Read afresh for every call, so that a new mode or a tighter rule applies at once. */
  policyContext(confinable = false): PolicyContext {
    const task = this.ctx.journal.task();
    return this.#policyContextOf(task, this.ctx.configuration(), confinable);
  }

  #policyContextOf(task: Task, configuration: Configuration, confinable: boolean): PolicyContext {
    const { holdsAgent, sandbox } = this;
    const protection: Protection = {
      confinable: holdsAgent || (confinable && !sandbox.fault),
      holdsAgent,
      privateBranch: this.#git?.privateBranch,
      secrets: sandbox.listing.secrets,
    };
    return policyContextOf(this.ctx.app, task, this.run, configuration, protection);
  }

  /** What the agent's adapter must know, if anything of it is confined. */
  describe(): JobSandbox | undefined {
    const { ctx, agent, sandbox } = this;
    const task = ctx.journal.task();
    const confinesCommands = agent?.can.sandbox && !sandbox.fault && modeOf(task, this.run) !== "full-access";
    if (!agent || (!this.holdsAgent && !confinesCommands)) return undefined;
    const stateFolder = join(sandboxFolder(ctx.app.home, task.id), "agents", agent.id);
    if (this.holdsAgent || !HAS_NAMESPACES) return { stateFolder };
    const { temp, needed } = sandbox.plan(task.workspace, {}).confinement;
    const except = [...new Set(needed.flatMap((it) => /^\/tmp\/[^/]+/.exec(it) ?? []))];
    return { stateFolder, temp: { folder: temp, except } };
  }

  /** The secrets, and the files that a rule keeps from being read. */
  unreadable(policyContext: PolicyContext): string[] {
    return [...this.sandbox.listing.secrets, ...this.#ruledOut("read", policyContext)];
  }

  /** A call that a rule asks about can run outside once it is approved, unless the agent itself is inside. */
  #ruledOut(kind: RuleKind, policyContext: PolicyContext): string[] {
    const rules = policyContext.rules.filter(
      (it) => it.kind === kind && (it.decision === "deny" || (it.decision === "ask" && !this.holdsAgent)),
    );
    return filesUnderRules(rules, this.sandbox.listing.files, policyContext);
  }

  async #plan(): Promise<SandboxPlan> {
    const { ctx, sandbox } = this;
    this.#over.signal.throwIfAborted();
    await this.#git?.updateFromWorktree();
    const task = ctx.journal.task();
    const { workspace, folder } = task;
    const configuration = ctx.configuration();
    const policyContext = this.#policyContextOf(task, configuration, true);
    const { confinement: usual, variables } = sandbox.plan(workspace, taskVariables(ctx.env, workspace, folder));
    const checkouts = sandbox.hiddenCheckouts(workspace);
    const isInView = (path: string): boolean =>
      isInside(path, workspace.path) || !checkouts.some((it) => isInside(path, it));
    // An agent's process can't be started afresh when the mode changes, so there the gate alone keeps to observe.
    const writable = policyContext.mode === "observe" && !this.holdsAgent ? [] : usual.writable;
    const confinement = extend(
      { ...usual, writable, readOnly: mustStayLocked(usual.readOnly, task, configuration) },
      { readOnly: this.#ruledOut("write", policyContext), hidden: this.unreadable(policyContext).filter(isInView) },
    );
    const wrapper = this.#git && !HAS_NAMESPACES && gitWrapperVariables(this.#git, variables.PATH ?? ctx.env.PATH);
    return {
      confinement: this.#git ? withAgentGit(confinement, this.#git, checkouts.length === 0) : confinement,
      // There is no terminal in which to edit a message.
      variables: { ...variables, GIT_EDITOR: "true", ...wrapper },
    };
  }

  /** Commands may run side by side, but the sandbox and the git folders are changed by one at a time. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => undefined);
    return result;
  }

  /** Returns a sandbox that enforces this plan: the running one, if that still does. */
  async #launch({ confinement }: SandboxPlan): Promise<Launched> {
    const { ctx, sandbox } = this;
    const { fingerprint, launchSandbox } = await import("./launch.js");
    const wanted = fingerprint(confinement);
    if (this.#current?.fingerprint === wanted && !this.#current.session.signal.aborted) return this.#current;
    await this.#processes.end();
    this.#over.signal.throwIfAborted();
    const launched = await launchSandbox(confinement, {
      path: ctx.env.PATH,
      rules: sandbox.network.rules(this.agentHosts),
      notice: (text) => this.#notice(text),
      onPorts: (ports) => this.#publish(ports),
    });
    for (const family of [this.#processes, ctx.journal.processes]) family.add(launched.session.program.pid);
    this.#current = { ...launched, fingerprint: wanted };
    return launched;
  }

  #notice(text: string): void {
    if (!this.#over.signal.aborted) this.ctx.journal.append({ type: "trace.notice", run: this.run, text });
  }

  #publish(ports: PublishedPort[]): void {
    if (JSON.stringify(ports) === this.#ports) return;
    this.#ports = JSON.stringify(ports);
    try {
      this.ctx.journal.append({ type: "ports.changed", run: this.run, ports });
      this.sandbox.network.listensOn(ports.map(({ port }) => port));
    } catch (error) {
      this.ctx.abort(error);
    }
  }

  async #startRelay(): Promise<CommandRelay> {
    const { PATH } = this.ctx.env;
    const find = (name: string): string | undefined => findProgram(name, `${PATH}:/usr/bin:/bin`);
    const script = HAS_NAMESPACES && find("stty") ? find("script") : undefined;
    const programs = { bash: find("bash") ?? "bash", cat: find("cat") ?? "cat", script, stty: script && find("stty") };
    const { startCommandRelay } = await import("../../system/sandbox/command-relay.js");
    return startCommandRelay(realFolder(join(this.scratch, "sandbox")), programs, this.#over.signal);
  }

  /** Starts the sandbox while the agent itself starts. A failure comes up again, and is reported, at the first command. */
  warmUp(): void {
    this.#warming = this.#inTurn(async () => {
      // The agent's program is started first, since that takes longest.
      await nextTurn();
      return this.#launch(await this.#plan());
    }).catch(() => undefined);
  }

  /** No tool call may run before this, since it could change the git folder that is being copied. */
  async warmedUp(): Promise<void> {
    await this.#warming;
  }

  /** The line that the agent's own shell runs in place of a confined command. */
  async standInFor({ command, cwd }: CommandOperation, onOutput: (tail: string) => void): Promise<string> {
    this.#relay ??= this.#startRelay();
    let isRestarted = false;
    return (await this.#relay).standInFor({
      command,
      cwd,
      onOutput,
      prepare: (env) =>
        this.#inTurn(async () => {
          const plan = await this.#plan();
          const { session, connect } = await this.#launch(plan);
          return { session, env: { ...withoutSecrets(env), ...plan.variables, PWD: cwd, ...(await connect()) } };
        }),
      onStart: (session) => {
        isRestarted = this.#lastUsed !== undefined && this.#lastUsed !== session;
        this.#lastUsed = session;
      },
      finish: (code, output) =>
        this.#inTurn(async () => {
          const remarks = [isRestarted && RESTARTED, await this.#saveGit(), ...this.#explain(command, code, output)];
          return remarks.flatMap((text) => (text ? `\n[Baton] ${text}\n` : [])).join("");
        }),
    });
  }

  #explain(command: string, code: number, output: string): string[] {
    const { ctx, sandbox } = this;
    const { workspace } = ctx.journal.task();
    const hidden = sandbox.hiddenCheckouts(workspace);
    const blocked = sandbox.network.blockedFor(command, output, code !== 0);
    const hints = agentHints({ command, output, workspace, hidden, blocked }, code !== 0, sandbox.listing.secrets);
    const { signal, program } = (this.#current as Launched).session;
    return signal.aborted ? [...hints, `The sandbox has ended. ${program.stderrTail().trim()}`] : hints;
  }

  /** Returns what went wrong, if anything. The files are checkpointed all the same. */
  async #saveGit(options?: { force: boolean }): Promise<string | undefined> {
    try {
      await this.#git?.copyToWorktree(options);
      return undefined;
    } catch (error) {
      return `Git's latest changes could not be copied out of the sandbox. ${messageOf(error)}`;
    }
  }

  /** After a tool call of an agent that is wholly inside, whose commands Baton does not start. */
  afterAgentCall(command: string, output: string, hasFailed: boolean): void {
    this.sandbox.network.blockedFor(command, output, hasFailed);
    void this.#inTurn(() => this.#saveGit());
  }

  /** Before one, it opens the local ports that have been allowed since. */
  async beforeAgentCall(): Promise<void> {
    await this.#inTurn(async () => this.#current?.connect());
  }

  /** Starts the agent's own program inside. */
  readonly startAgent: Starter = (argv, { cwd, env }) =>
    this.#inTurn(async () => {
      const { hosts = [], writable = [], readable = [], keys = [] } = this.agent?.processSandbox?.(env) ?? {};
      this.agentHosts.push(...hosts);
      const open = writable.map((it) => withHome(it, env));
      const shown = readable.map((it) => withHome(it, env));
      const plan = await this.#plan();
      const program = findProgram(argv[0] ?? "", env.PATH);
      const hidden = plan.confinement.hidden.filter((path) => ![...open, ...shown].some((it) => isInside(path, it)));
      const confinement = extend(
        { ...plan.confinement, hidden: [...hidden, this.ctx.app.home.root] },
        {
          writable: [this.scratch, ...[(this.describe() as JobSandbox).stateFolder, ...open].map(realFolder)],
          needed: [...shown, ...(program ? [dirname(realpathSync(program))] : [])],
        },
      );
      const { session, connect } = await this.#launch({ ...plan, confinement });
      const kept: Environment = Object.fromEntries(
        Object.entries(env).filter(([name]) => !isSecretName(name) || keys.includes(name)),
      );
      session.startProgram({ argv, cwd, env: { ...kept, ...plan.variables, ...(await connect()) } });
      return session.program;
    });

  async close(): Promise<void> {
    this.#over.abort();
    await this.#inTurn(async () => {
      await this.#processes.end();
      if (!this.#current || !(this.holdsAgent || this.#lastUsed)) return;
      this.#publish([]);
      const { journal } = this.ctx;
      const problem = await this.#saveGit({ force: true });
      if (problem) journal.append({ type: "trace.notice", run: this.run, text: problem });
      const text = (await this.#git?.describeLeftBehind()) || null;
      const { warnings, runs } = journal.task();
      if (text !== (warnings["agent-git"] ?? null) && !runs[this.run - 1]?.aside)
        journal.append({ type: "task.warned", topic: "agent-git", text });
    });
  }
}

/** Nothing that `work` starts, inside the sandbox or out, outlives it. */
export function withRunSandbox<T>(
  ctx: StepContext,
  { run, agent, sandbox }: { run: number; agent?: Agent; sandbox: Sandbox },
  work: (sandbox: RunSandbox) => Promise<T>,
): Promise<T> {
  return withTempFolder("run", async (scratch) => {
    const opened = new RunSandbox(ctx, run, agent, sandbox, scratch);
    try {
      return await work(opened);
    } finally {
      await opened.close().finally(() => ctx.journal.processes.end());
    }
  });
}
