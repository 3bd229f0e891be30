import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Verdict } from "../../core/agent.js";
import { addressOfUrl } from "../../core/hosts.js";
import { endGrant } from "../../core/lifecycle.js";
import { describeCall, type ToolCall } from "../../core/operation.js";
import type { Grant } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import type { PolicyContext } from "../../policy/context.js";
import { decide, type Judgement, makesCommit, targetsOf } from "../../policy/decide.js";
import { isBackendOf } from "../../policy/packs.js";
import { statOf } from "../../system/paths.js";
import { shellLine } from "../../system/shell.js";
import { takeCheckpoint } from "../../workspace/checkpoint.js";
import { unaccountedFiles } from "../../workspace/inventory.js";
import { taskVariables } from "../checks/project-command.js";
import { keepCopies } from "../files/kept-copies.js";
import type { RunHook } from "../run/hooks.js";
import { takeReply, waitForPerson } from "../run/requests.js";
import type { RunSandbox } from "../sandbox/run-sandbox.js";
import type { StepContext } from "../worker/step-context.js";

export interface Gate {
  authorize(call: ToolCall, withdrawn: AbortSignal): Promise<Verdict>;
  /** The call has a result, so its outcome is known. */
  finished(callId: string): void;
}

export function openGate(
  ctx: StepContext,
  run: number,
  sandbox: RunSandbox,
  fire: RunHook,
  onOutput: (callId: string, tail: string) => void = () => undefined,
): Gate {
  const { journal } = ctx;
  const grantsInUse = new Map<string, Grant>();
  let hasKeptIgnored = false;

  /** Uses up a grant for exactly this call, durably, before the agent hears of it. */
  function useGrant(call: ToolCall, targets: string | undefined): boolean {
    const operations = JSON.parse(JSON.stringify(call.operations));
    const grant = journal
      .task()
      .grants.find((it) => it.usedIn === undefined && isDeepStrictEqual(it.call.operations, operations));
    if (!grant) return false;
    if (targets !== undefined && grant.targets !== targets) {
      const text = `Its files have changed since this was approved, so it asks again: ${grant.summary}`;
      journal.append(...endGrant(grant), { type: "trace.notice", run, text });
      return false;
    }
    journal.append({ type: "grant.used", run, request: grant.request });
    grantsInUse.set(call.id, grant);
    return true;
  }

  /** No checkpoint holds an ignored file. One from before this run may be the person's, so it gets a copy. */
  async function saveBeforeDiscarding(worktree: Worktree): Promise<void> {
    const { tree } = await takeCheckpoint(worktree, `run-${run}-discarded`);
    if (hasKeptIgnored) return;
    hasKeptIgnored = true;
    const startedAt = journal.task().runs[run - 1]?.startedAt ?? 0;
    const older = (await unaccountedFiles(worktree, tree)).filter(
      (path) => (statOf(join(worktree.path, path))?.ctimeMs ?? startedAt) < startedAt,
    );
    await keepCopies(ctx, worktree, older, "The agent's next command may delete ignored files");
  }

  async function permit(call: ToolCall, { confined, needsCheckpoint }: Judgement): Promise<Verdict> {
    await sandbox.warmedUp();
    const { workspace, folder } = journal.task();
    if (needsCheckpoint && workspace.kind === "worktree") await saveBeforeDiscarding(workspace);
    if (sandbox.holdsAgent) {
      sandbox.agentHosts.push(...call.operations.flatMap((it) => (it.type === "fetch" && addressOfUrl(it.url)) || []));
      await sandbox.beforeAgentCall();
    }
    const operation = call.operations.find((it) => it.type === "command");
    if (!operation || !call.confinable) return { type: "allow" };
    if (confined)
      return { type: "allow", command: await sandbox.standInFor(operation, (tail) => onOutput(call.id, tail)) };
    const variables = Object.entries(taskVariables(ctx.env, workspace, folder)).filter(([name]) => name !== "PWD");
    const exports = shellLine(["export", ...variables.map((variable) => variable.join("="))]);
    return variables.length > 0 ? { type: "allow", command: `${exports}\n${operation.command}` } : { type: "allow" };
  }

  /** Hooks can only tighten: they hear of a call that policy has not denied, before anyone is asked. */
  async function withHooks(judgement: Judgement, call: ToolCall, policyContext: PolicyContext): Promise<Judgement> {
    if (judgement.decision === "deny") return judgement;
    const details = { tool: call.tool, input: call.input, operations: call.operations, subagent: call.subagent };
    const reason =
      (await fire("pre-tool", details)) ??
      (makesCommit(call, policyContext) ? await fire("pre-commit", details) : undefined);
    return reason ? { ...judgement, decision: "deny", reason, rule: "hook" } : judgement;
  }

  async function authorize(given: ToolCall, withdrawn: AbortSignal): Promise<Verdict> {
    const { input: _, ...call } = given;
    for (let isFirst = true; ; isFirst = false) {
      ctx.signal.throwIfAborted();
      const policyContext = sandbox.policyContext(call.confinable);
      const summary = describeCall(call, policyContext.workspace);
      const ruled = withStandingAnswer(decide(call, policyContext), call);
      const judgement = isFirst
        ? await withHooks(await withContract(ruled, call, policyContext), given, policyContext)
        : ruled;
      const { decision, reason, rule, confined, localOnly, hosts } = judgement;
      const record = (): void => journal.append({ type: "trace.verdict", run, id: call.id, summary, ...judgement });
      if (decision !== "ask") {
        record();
        if (decision === "deny") return { type: "deny", reason };
        // The approval may itself be why this now passes, and it is spent all the same.
        useGrant(call, undefined);
        return permit(call, judgement);
      }

      const targets = await digestTargets(targetsOf(call, policyContext), confined);
      if (useGrant(call, targets)) return permit(call, judgement);
      record();
      const details = { summary, reason, rule, confined, localOnly, hosts, call, targets };
      const reply = takeReply(ctx, run, await waitForPerson(ctx, { run, kind: "permission", ...details }, withdrawn));
      if (reply?.type === "refusal") {
        return { type: "deny", reason: `The person refused this${reply.reason ? `: ${reply.reason}` : "."}` };
      }
    }
  }

  function finished(callId: string): void {
    const grant = grantsInUse.get(callId);
    // A call that Baton itself cut short reports an error, but may have done any part of its work.
    if (!grant || ctx.signal.aborted) return;
    grantsInUse.delete(callId);
    journal.append({ type: "grant.ended", request: grant.request, summary: grant.summary, how: "finished" });
  }

  return { authorize, finished };
}

/** An approval holds only for these files as they are now, and for the same side of the sandbox. */
async function digestTargets(paths: string[], confined: boolean): Promise<string> {
  const digest = createHash("sha256").update(JSON.stringify([paths, confined]));
  for (const path of paths) {
    const stats = statOf(path);
    digest.update(`\0${stats?.isFile() ? stats.size : stats?.isDirectory()}\0`);
    if (stats?.isFile()) for await (const chunk of createReadStream(path)) digest.update(chunk);
  }
  return digest.digest("hex");
}

/** Like an allow rule, `approve` lifts only a question that the mode alone has raised. */
function withStandingAnswer(judgement: Judgement, { standingAnswer }: ToolCall): Judgement {
  const applies = standingAnswer === "deny" || (standingAnswer === "approve" && judgement.rule.startsWith("mode:"));
  if (judgement.decision !== "ask" || !applies) return judgement;
  const reason = `${judgement.reason} Nobody is asked here: the standing answer is to ${standingAnswer}.`;
  return { ...judgement, decision: standingAnswer === "deny" ? "deny" : "allow", reason, rule: "standing-answer" };
}

/** A call of the very tool that backs a capability must fit that capability's schema. */
async function withContract(
  judgement: Judgement,
  { operations }: ToolCall,
  { capabilities }: PolicyContext,
): Promise<Judgement> {
  for (const operation of operations.filter((it) => it.type === "tool")) {
    const capability = capabilities?.find((it) => isBackendOf(it, operation.name));
    const reason =
      capability && (await import("../../extensions/packs/input.js")).faultInInput(capability, operation.input);
    if (reason) return { ...judgement, decision: "deny", reason, rule: `pack:${capability.name}` };
  }
  return judgement;
}
