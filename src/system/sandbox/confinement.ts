/** What a sandbox may see and change. Everything else is read-only, and it has no network but its own loopback. */
export interface Confinement {
  writable: string[];
  /** Exceptions inside the writable folders. */
  readOnly: string[];
  hidden: string[];
  /** Readable even if they lie in a hidden or a temporary folder. */
  needed: string[];
  /** Its own temporary folder. On Linux it is also /tmp. */
  temp: string;
  substitutes?: Substitute[];
}

/** The sandbox finds `source` at `path`. It takes a mount, so macOS ignores it. */
export interface Substitute {
  path: string;
  source: string;
  writable?: boolean;
}

/** macOS has neither mounts nor a network of the sandbox's own. */
export const HAS_NAMESPACES = process.platform !== "darwin";
