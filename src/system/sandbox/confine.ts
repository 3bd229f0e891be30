import { findProgram } from "../program.js";
import { bubblewrapArguments } from "./bubblewrap.js";
import { type Confinement, HAS_NAMESPACES } from "./confinement.js";
import { seatbeltProfile } from "./seatbelt.js";

export const SANDBOX_NAME = HAS_NAMESPACES ? "bubblewrap" : "sandbox-exec";

/** The argv that runs a shell script in a sandbox. `path` is the user's own, never a workspace's. */
export function confine(script: string, args: string[], confinement: Confinement, path: string | undefined): string[] {
  const wrapper = HAS_NAMESPACES
    ? [findProgram("bwrap", path) ?? "bwrap", ...bubblewrapArguments(confinement)]
    : ["/usr/bin/sandbox-exec", "-p", seatbeltProfile(confinement)];
  // The shell stays as the first process, since that must collect the exit of every orphan.
  return [...wrapper, "/bin/sh", "-c", `${script}\nexit`, "sandbox", ...args];
}
