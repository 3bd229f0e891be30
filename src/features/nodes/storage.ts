import { defineCollection, perInstallation } from "../../store/collections.js";
import type { ProcessId } from "../../system/process-table.js";

/** In PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

/** The NATS server that `baton node server` runs. */
export interface Broker {
  host: string;
  port: number;
  /** The user's own files. */
  tls?: { cert: string; key: string; ca: string };
  /** Otherwise, what Baton made. It is here so that a backup has it. */
  selfSigned?: KeyPair;
  passwords: Record<string, string>;
  process?: ProcessId;
}

/** Home's record of a run that it has given to a node. It stays until the node has been told to forget the files. */
export interface Placement {
  task: number;
  run: number;
  node: string;
  key: string;
  isSent: boolean;
  /** The node's own number of the last event that was taken in. */
  received: number;
  /** The requests that it has opened. */
  requests: string[];
  /** A digest of what the node was last told, and how often it has been told. */
  told: string;
  tellings: number;
  /** The archives of dependencies that its run was sent with. */
  archives?: string[];
}

export interface AssignedTask {
  task: number;
  key: string;
  run: number;
  /** The last event that the server has stored. */
  reported: number;
  /** Whether all of it has been reported. */
  isOver: boolean;
}

export const BROKER = perInstallation<Broker>("broker");
/** A purge leaves these: they hold only numbers, and go once the node has been told to delete its copy of the task. */
export const PLACEMENTS = perInstallation<Placement>("placement");
/** By "INSTANCE REPOSITORY": the commits that a node already has. */
export const SENT_COMMITS = defineCollection<string[]>({
  topic: "shipped",
  subject: (key) => ({ repo: key.slice(key.indexOf(" ") + 1) }),
});

// These two are in a node's own store.
export const NODE_PROCESS = perInstallation<ProcessId>("node");
export const ASSIGNMENTS = perInstallation<AssignedTask>("assignment");
