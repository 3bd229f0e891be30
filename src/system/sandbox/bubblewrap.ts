import { existsSync, realpathSync, statSync } from "node:fs";
import { isInside } from "../paths.js";
import { findProgram } from "../program.js";
import { type Confinement, environmentIn } from "./confinement.js";

const PROXY_PORT = 3128;
const PROXY_SOCKET = "/run/baton-proxy";
const BRIDGE = `socat TCP-LISTEN:${PROXY_PORT},bind=127.0.0.1,fork UNIX-CONNECT:${PROXY_SOCKET} >/dev/null 2>&1 &
until socat -u /dev/null TCP:127.0.0.1:${PROXY_PORT} 2>/dev/null; do kill -0 $! || exit 1; sleep 0.01; done
exec "$@"`;

type Mount = [option: string, ...sourceAndTarget: string[]];

const existing = (paths: string[]): string[] => paths.filter(existsSync).map((path) => realpathSync(path));
const targetOf = (mount: Mount): string => mount.at(-1) as string;

function mountsFor({ writable, readOnly, hidden, needed, temp, proxy }: Confinement): Mount[] {
  // A socket works on a read-only mount, so the folders where docker, tmux and ssh-agent keep theirs are replaced.
  const emptied = existing(["/run", ...hidden]);
  const [open, folders] = [existing(writable), emptied.filter((path) => statSync(path).isDirectory())];
  const restored = needed
    .filter(existsSync)
    .flatMap((path) => [
      ...(folders.some((folder) => isInside(path, folder)) ? [path] : []),
      ...(/^\/tmp\/[^/]+/.exec(path) ?? []),
    ]);
  // A link that an agent has made must not bring something hidden back into view.
  const locked = existing(readOnly).filter((path) => open.some((folder) => isInside(path, folder)));
  const mounts: Mount[] = [
    ["--bind", temp, "/tmp"],
    ...[...new Set(restored)].map((path): Mount => ["--ro-bind", path, path]),
    ...open.map((path): Mount => ["--bind", path, path]),
    ...locked.map((path): Mount => ["--ro-bind", path, path]),
    ...emptied
      .filter((path) => path !== "/tmp")
      .map((path): Mount => (folders.includes(path) ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path])),
    ...(proxy ? [["--bind", proxy.socket, PROXY_SOCKET] as Mount] : []),
  ];
  // The deepest comes last, so it wins.
  const ordered = mounts.sort((a, b) => targetOf(a).length - targetOf(b).length);
  return [
    ...ordered,
    ...ordered.filter(([option]) => option === "--tmpfs").map((it): Mount => ["--remount-ro", targetOf(it)]),
  ];
}

export function bubblewrap(argv: string[], confinement: Confinement): string[] {
  const { withheld, proxy, variables, path } = confinement;
  return [
    ...[findProgram("bwrap", path) ?? "bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"],
    ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
    ...mountsFor(confinement).flat(),
    ...withheld.flatMap((name) => ["--unsetenv", name]),
    ...Object.entries({ ...variables, ...environmentIn("/tmp", proxy && PROXY_PORT) }).flatMap((variable) => [
      "--setenv",
      ...variable,
    ]),
    "--",
    ...(proxy ? ["/bin/sh", "-c", BRIDGE, "sh"] : []),
    ...argv,
  ];
}
