import { statSync, watch } from "node:fs";
import { basename, dirname } from "node:path";
import type { PublishedPort } from "../../core/hosts.js";
import { type Confinement, HAS_NAMESPACES, maskedFiles } from "../../system/sandbox/confinement.js";
import { assignPort, publishPorts } from "../../system/sandbox/inbound.js";
import { Outbound, type OutboundRules } from "../../system/sandbox/outbound.js";
import { SandboxSession } from "../../system/sandbox/session.js";

export interface Launched {
  session: SandboxSession;
  /** Opens what the rules now allow, and returns the variables for a program that starts inside. */
  connect(): Promise<Record<string, string>>;
}

export interface LaunchOptions {
  /** The user's own, on which the sandbox's program is looked for. */
  path: string | undefined;
  rules: OutboundRules;
  notice(text: string): void;
  /** Without it, what listens inside is not published. */
  onPorts?(ports: PublishedPort[]): void;
}

const inodeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.ino;

/** Differs when a running sandbox no longer enforces this confinement. A mount on a file lapses when that is replaced. */
export function fingerprint(confinement: Confinement): string {
  const { writable, readOnly, hidden, substitutes = [] } = confinement;
  const mounted = [...readOnly, ...maskedFiles(confinement), ...substitutes.map(({ path }) => path)];
  return JSON.stringify([writable, hidden.filter(inodeOf), mounted.map((path) => [path, inodeOf(path)])]);
}

function endIfUnmasked({ program, signal }: SandboxSession, files: string[], notice: (text: string) => void): void {
  for (const file of files.filter((it) => statSync(it).isFile())) {
    const inode = inodeOf(file);
    const watcher = watch(dirname(file), { signal, persistent: false }, (_event, name) => {
      if (name !== basename(file) || inodeOf(file) === inode) return;
      program.child.kill("SIGKILL");
      watcher.close();
      notice(`${file} was replaced, so the sandbox was ended to keep it hidden.`);
    }).on("error", () => undefined);
  }
}

export async function launchSandbox(confinement: Confinement, options: LaunchOptions): Promise<Launched> {
  const { path, rules, notice, onPorts } = options;
  const session = await SandboxSession.start(confinement, path);
  const outbound = new Outbound(session, rules);
  const own: Record<string, string> = {};
  try {
    if (HAS_NAMESPACES) {
      const substituted = (confinement.substitutes ?? []).map((it) => it.path);
      endIfUnmasked(session, [...maskedFiles(confinement), ...substituted], notice);
    } else own.PORT = String(await assignPort(session.signal, (ports) => onPorts?.(ports)));
    await outbound.update();
    if (onPorts) {
      await publishPorts(session, (port) => outbound.owns(port), onPorts);
      session.signal.addEventListener("abort", () => onPorts([]));
    }
  } catch (error) {
    session.program.child.kill("SIGKILL");
    throw error;
  }
  return { session, connect: async () => ({ ...own, ...(await outbound.update()) }) };
}
