/** What a tool call would do, in the only terms that the gate judges. Paths are absolute. */
export type Operation =
  /** `recursive`: it reads all that lies below, hidden and ignored files too. */
  | { type: "read"; path: string; recursive?: boolean }
  | { type: "write"; path: string; diff?: string }
  /** `outside`: the agent asks to run it outside the sandbox. */
  | { type: "command"; command: string; cwd: string; outside?: boolean }
  | { type: "fetch"; url: string }
  /** An MCP tool, or anything that an adapter does not recognise: shown with its raw input. */
  | { type: "tool"; name: string; input?: unknown };

export type CommandOperation = Extract<Operation, { type: "command" }>;

export interface ToolCall {
  id: string;
  /** The agent's own name for the tool. */
  tool: string;
  /** Its arguments, for hooks. They are not stored. */
  input?: unknown;
  /** Set when a sub-agent made the call. */
  subagent?: string;
  /** What that sub-agent is for, where `subagent` is only an id. */
  subagentTitle?: string;
  /** For the transcript, where the operations say too little, as of a search. It is never what a person approves. */
  title?: string;
  /** Empty for the agent's own bookkeeping, such as its checklist. */
  operations: Operation[];
  /** The adapter will run the command that the verdict gives in place of this call's own. */
  confinable?: boolean;
  /** The answer that the person has given in advance, for what policy would ask about. */
  standingAnswer?: "deny" | "approve";
}

/** With this first line, any agent can ask to run a command outside the sandbox. */
export const OUTSIDE_MARK = "# outside-sandbox";

export function leavesSandbox({ command, outside }: CommandOperation): boolean {
  return outside === true || command.trimStart().startsWith(OUTSIDE_MARK);
}

export function hostOf(url: string): string {
  return URL.canParse(url) ? new URL(url).hostname : url;
}

/** What an approval of this operation stands for during the rest of the task, if anything. */
export function approvalKey(operation: Operation): string | undefined {
  if (operation.type === "fetch") return `host ${hostOf(operation.url)}`;
  // Anything that an adapter did not recognise is no named tool, so it asks each time.
  return operation.type === "tool" && /^(mcp|web|skill)/i.test(operation.name) ? `tool ${operation.name}` : undefined;
}

export const shortPath = (path: string, workspace: string): string =>
  path.startsWith(`${workspace}/`) ? path.slice(workspace.length + 1) : path;

export function searchTitle(finds: "text" | "files", pattern: string, path: string, workspace: string): string {
  const place = path === workspace ? "" : ` in ${shortPath(path, workspace)}`;
  return `${finds === "text" ? "Search" : "Find files"}: ${pattern}${place}`;
}

export function describeOperation(operation: Operation, workspace: string): string {
  switch (operation.type) {
    case "read":
      return `Read: ${shortPath(operation.path, workspace)}`;
    case "write":
      return `Write: ${shortPath(operation.path, workspace)}`;
    case "command":
      return leavesSandbox(operation)
        ? `Run outside the sandbox: ${operation.command.replace(new RegExp(`^\\s*${OUTSIDE_MARK}\n`), "")}`
        : `Run: ${operation.command}`;
    case "fetch":
      return `Fetch: ${operation.url}`;
    case "tool":
      return `Use ${operation.name}: ${JSON.stringify(operation.input)}`;
  }
}

export function describeCall(call: ToolCall, workspace: string): string {
  if (call.operations.length === 0) return call.tool;
  return call.operations.map((operation) => describeOperation(operation, workspace)).join("; ");
}
