import type { Task } from "../../core/task.js";
import type { PolicySnapshot } from "../../engine/gate/policy-snapshot.js";
import type { Entry, Skipped } from "../../workspace/dependencies/entry.js";

// One work-queue stream carries both directions, with a subject each way for each node.
// Code, dependencies, and any message that is too large, goes through that node's own object store.

export const STREAM = "BATON";
export const PRESENCE = "baton-nodes";
export const HUB_CONSUMER = "hub";
export const NODE_NAME = /^(?!(auto|local|hub)$)[a-z0-9][a-z0-9-]{0,31}$/;

export const toNode = (node: string): string => `baton.to.${node}`;
export const fromNode = (node: string): string => `baton.from.${node}`;
export const nodeIn = (subject: string): string => subject.split(".")[2] ?? "";
export const consumerOf = (node: string): string => `to-${node}`;
export const bucketOf = (node: string): string => `baton-${node}`;
export const inboxOf = (user: string): string => `_INBOX_${user}`;

/** All that a node may do on the server. */
export function permissionsOf(node: string): { publish: string[]; subscribe: string[] } {
  const [queue, objects] = [`${STREAM}.${consumerOf(node)}`, `OBJ_${bucketOf(node)}`];
  const api = [
    ...["INFO", `CONSUMER.INFO.${queue}`, `CONSUMER.MSG.NEXT.${queue}`, `CONSUMER.CREATE.${objects}`],
    ...["INFO", "MSG.GET", "PURGE"].map((verb) => `STREAM.${verb}.${objects}`),
    ...["CREATE", "INFO", "DELETE"].map((verb) => `CONSUMER.${verb}.${objects}.>`),
  ];
  const data = [
    fromNode(node),
    `$KV.${PRESENCE}.${node}`,
    `$O.${bucketOf(node)}.>`,
    `$JS.ACK.${queue}.>`,
    `$JS.FC.${objects}.>`,
  ];
  return { publish: [...data, ...api.map((it) => `$JS.API.${it}`)], subscribe: [`${inboxOf(node)}.>`] };
}

/** What home's changes to a task mean for a run that is away. */
export type Direction = Pick<Task, "inputs" | "approved" | "stopping" | "isRemote"> & {
  mode: Task["choices"]["mode"];
  /** Its requests that are no longer open, and those of them that were allowed. */
  closed: string[];
  granted: string[];
};

/** Dependency or build folders of home's checkout, as one archive in the node's object store. */
export interface DependencyArchive {
  name: string;
  entries: Entry[];
  bytes: number;
}

export interface DependencyTransfer {
  archives: DependencyArchive[];
  skipped: Skipped[];
}

export interface Assignment {
  type: "assign";
  id: string;
  /** Names the repository. */
  repository: string;
  /** Names the worktree, which a task's later runs on this node use again. */
  key: string;
  /** Where the history of a shallow clone is cut off. */
  shallow: string[];
  task: Task;
  policy: PolicySnapshot;
  dependencies?: DependencyTransfer;
  /** In base64: the attachments in order, and the hooks that are scripts. */
  attachments: string[];
  scripts: Record<string, string>;
}

export type ToNode =
  | Assignment
  | { type: "direct"; id: string; direction: Direction }
  | { type: "forget"; key: string }
  | { type: "drain" };
