import { type Host, type Job, startFolder, type Verdict } from "../../core/agent.js";
import { describeCall, type Operation, type ToolCall } from "../../core/operation.js";
import type { CommandHook } from "./command-hook.js";
import type { ServerRequest } from "./protocol.js";

export interface Approvals {
  host: Host;
  job: Job;
  hook: CommandHook;
  /** The calls that have started. A request to change files names only its item. */
  calls: Map<string, ToolCall>;
  /** Codex's protocol has no place for the reason of a refusal, so it goes as a message. */
  tell(text: string): Promise<void>;
}

export async function answerRequest(
  request: ServerRequest,
  { host, job, hook, calls, tell }: Approvals,
  withdrawn: AbortSignal,
): Promise<object> {
  async function judge(id: string, operations?: Operation[], confinable?: boolean): Promise<Verdict> {
    const known = calls.get(id);
    const generic: Operation = { type: "tool", name: request.method, input: request.params };
    const call = {
      id,
      tool: request.method,
      ...known,
      confinable,
      operations: operations ?? known?.operations ?? [generic],
    };
    const verdict = await host.authorize(call, withdrawn);
    if (verdict.type === "deny")
      await tell(`This was not allowed: ${describeCall(call, job.workspace)}\n${verdict.reason}`);
    return verdict;
  }

  const isAllowed = async (id: string, operations?: Operation[]): Promise<boolean> =>
    (await judge(id, operations)).type === "allow";

  const decide = async (id: string, operations?: Operation[]): Promise<object> => ({
    decision: (await isAllowed(id, operations)) ? "accept" : "decline",
  });

  switch (request.method) {
    case "item/commandExecution/requestApproval": {
      const { itemId, kind = "command", command, cwd, reason } = request.params;
      if (kind !== "command" || !command) return decide(itemId, [{ type: "tool", name: kind, input: request.params }]);
      const { command: line, release } = hook.recover(command);
      // Codex gives a reason only when the model asks to leave the sandbox.
      const operation: Operation = {
        type: "command",
        command: line,
        cwd: cwd ?? startFolder(job),
        outside: reason ? true : undefined,
      };
      const verdict = await judge(itemId, [operation], release !== undefined);
      if (verdict.type === "allow") release?.(verdict.command ?? line);
      return { decision: verdict.type === "allow" ? "accept" : "decline" };
    }
    case "item/fileChange/requestApproval":
      return decide(request.params.itemId);
    case "item/permissions/requestApproval": {
      const { itemId, permissions } = request.params;
      const allowed = await isAllowed(itemId, [{ type: "tool", name: "request_permissions", input: permissions }]);
      return { permissions: allowed ? permissions : {}, scope: "turn" };
    }
    case "mcpServer/elicitation/request": {
      const { serverName, message } = request.params;
      const allowed = await isAllowed(`mcp-${request.id}`, [
        { type: "tool", name: `mcp__${serverName}`, input: message },
      ]);
      return { action: allowed ? "accept" : "decline", content: allowed ? {} : null };
    }
    case "item/tool/requestUserInput": {
      const answers: Record<string, { answers: string[] }> = {};
      for (const { id, question, options } of request.params.questions) {
        const labels = options?.map(({ label }) => label) ?? [];
        const descriptions = options?.map(({ description }) => description);
        answers[id] = { answers: [await host.ask({ text: question, options: labels, descriptions }, withdrawn)] };
      }
      return { answers };
    }
    default: {
      const { id, method } = request as ServerRequest;
      if (!/approval/i.test(method)) throw new Error(`Baton does not support ${method}`);
      return decide(`request-${id}`);
    }
  }
}
