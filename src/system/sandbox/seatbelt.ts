import { type Confinement, environmentIn } from "./confinement.js";

/** macOS. The last rule that matches wins. There is one network, so only the proxy's port is open. */
export function seatbelt(argv: string[], confinement: Confinement): string[] {
  const { writable, readOnly, hidden, needed, temp, withheld, proxy } = confinement;
  const on = (rule: string, paths: string[]): { path: string; text: string }[] =>
    paths.map((path) => ({ path, text: `(${rule} (subpath ${JSON.stringify(path)}))` }));
  const files = [
    ...on("allow file-read* file-read-data", needed),
    ...on("allow file-read* file-read-data file-write*", [...writable, temp, "/dev"]),
    ...on("deny file-write*", readOnly),
    ...on("deny file-read-data file-write*", hidden),
  ].sort((a, b) => a.path.length - b.path.length);
  const profile = [
    "(version 1) (allow default) (deny file-write* network* appleevent-send lsopen)",
    ...files.map(({ text }) => text),
    proxy ? `(allow network-outbound (remote ip "localhost:${proxy.port}"))` : "",
  ];
  const variables = Object.entries({ ...confinement.variables, ...environmentIn(temp, proxy?.port) }).map((variable) =>
    variable.join("="),
  );
  return [
    "/usr/bin/sandbox-exec",
    "-p",
    profile.join("\n"),
    "/usr/bin/env",
    ...withheld.flatMap((name) => ["-u", name]),
    ...variables,
    ...argv,
  ];
}
