import { existsSync, readdirSync, readFileSync } from "node:fs";

export interface Listener {
  port: number;
  /** The loopback address at which it answers. */
  host: string;
}

const LISTEN_STATE = "0A";
/** IPv4 comes last, so it wins for a port that is in both tables. */
const LOOPBACK_BY_TABLE = { tcp6: "::1", tcp: "127.0.0.1" };
const readIfThere = (file: string): string => (existsSync(file) ? readFileSync(file, "utf8") : "");

/** The TCP ports that this process's network listens on. Linux only. */
export function listeners(): Listener[] {
  const found = new Map<number, Listener>();
  for (const [table, host] of Object.entries(LOOPBACK_BY_TABLE)) {
    for (const row of readIfThere(`/proc/net/${table}`).split("\n")) {
      const [, local = "", , state] = row.trim().split(/\s+/);
      const [address = "", hex = ""] = local.split(":");
      const port = Number.parseInt(hex, 16);
      // An IPv4 address has its bytes in reverse. The JVM binds one through an IPv6 socket.
      const bound =
        /^(0{16}FFFF0000)?\w{6}7F$/.test(address) && Buffer.from(address.slice(-8), "hex").reverse().join(".");
      if (state === LISTEN_STATE) found.set(port, { port, host: bound || host });
    }
  }
  return [...found.values()].sort((a, b) => a.port - b.port);
}

/** Changes when a TCP socket opens or closes. The tables above cost the kernel a walk through every network's sockets. */
export function socketCounts(): string {
  return String((readIfThere("/proc/net/sockstat") + readIfThere("/proc/net/sockstat6")).match(/TCP6?: inuse \d+/g));
}

/** Beside this one and the sandbox's init. */
export const hasOtherProcesses = (): boolean =>
  existsSync("/proc") && readdirSync("/proc").some((name) => Number(name) > 1 && Number(name) !== process.pid);
