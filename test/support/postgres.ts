import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { freePort } from "./ports.js";
import { scratchFolder } from "./scratch.js";

/** Runs a program as a user with no privileges. PostgreSQL refuses to run as root. */
export const AS_NOBODY = ["unshare", "--user", "--map-user=65534", "--map-group=65534"];

const VERSIONS = "/usr/lib/postgresql";

/** Debian's PostgreSQL, on a free port of loopback. */
export async function startPostgres() {
  const bin = join(VERSIONS, readdirSync(VERSIONS).at(-1), "bin");
  const [data, port] = [join(scratchFolder(), "data"), await freePort()];
  const [unshare, ...options] = AS_NOBODY;
  execFileSync(unshare, [
    ...options,
    join(bin, "initdb"),
    "--no-sync",
    "--auth=trust",
    "--username=app",
    "--no-locale",
    data,
  ]);
  const settings = ["-D", data, "-p", String(port), "-h", "127.0.0.1", "-k", "", "-F"];
  const server = spawn(unshare, [...options, join(bin, "postgres"), ...settings], { stdio: "ignore" });
  const exited = once(server, "exit");
  onTestFinished(() => server.kill("SIGINT") && exited);
  const url = `postgresql://app@localhost:${port}/postgres`;
  const query = (sql) =>
    execFileSync(join(bin, "psql"), [url, "-XAtc", sql], { encoding: "utf8", stdio: "pipe" }).trim();
  await expect.poll(() => query("select 1")).toBe("1");
  return { port, url, query, psql: join(bin, "psql") };
}
