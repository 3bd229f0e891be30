import { isCredentialPath } from "../../../core/secrets.js";
import type { Effect } from "../effects.js";
import { DOWNLOADED, isKnown, SHELL_OUTPUT, shown } from "../text.js";
import { type Call, each, type Handler, type Handlers, parseArguments, readsItsArguments } from "./handler.js";

const CURL_VALUED = `o d F T H X u A e b c K m w x D r E --output --data --data-raw --data-binary --data-urlencode --json
  --form --upload-file --header --request --user --user-agent --cookie --cookie-jar --config --max-time --write-out
  --retry --connect-timeout --url --proxy --dump-header`;
const WGET_VALUED = "O o P i T t U --output-document --directory-prefix --header --post-file --post-data --timeout";

const downloads: Handler = (call) => {
  const valued = call.name === "wget" ? WGET_VALUED : CURL_VALUED;
  const { operands, options, values, has } = parseArguments(call.args, valued);
  for (const address of [...operands, ...values("--url")].map(shown)) {
    if (/^file:/i.test(address)) call.touch("read", address.replace(/^file:(\/\/[^/]*)?/i, ""));
    else call.add({ type: "fetch", url: address.includes("://") ? address : `http://${address}` });
  }
  const sent = options.flatMap(({ value = "" }) => /^(?:[\w-]*=)?[@<]([^;]+)/.exec(value)?.[1] ?? []);
  call.touch("read", ...sent, ...values("K i --config --upload-file --post-file --body-file"));
  if (call.name === "curl") call.touch("read", ...values("T"));
  const saved = values("o O c D P --output --output-document --directory-prefix --cookie-jar --dump-header");
  call.touch("write", ...saved.filter((path) => path !== "-"));
  if (has("--unix-socket")) call.needs = "outside";
  call.output = DOWNLOADED;
  return false;
};

const rawSocket: Handler = (call) => {
  const startsProgram =
    call.name === "socat"
      ? call.args.some((arg) => /^(exec|system|shell):/i.test(arg))
      : call.args.some((arg) => /^(-[a-zA-Z]*[ec]$|-e.|--(sh-|lua-)?exec)/.test(arg));
  if (startsProgram || call.input?.includes(SHELL_OUTPUT)) call.forbid("opens a reverse shell");
  if (!call.args.some((arg) => /(^|:)(localhost|127\.0\.0\.1)(:|$)/.test(arg))) call.needs = "network";
  call.output = DOWNLOADED;
  return false;
};

const SSH_VALUED = "b c D E e F I i J L l m O o p Q R S W w";
const PLAIN_SSH_OPTION =
  /^([46CqTtnvpli]|o(BatchMode|ConnectTimeout|ServerAliveInterval|LogLevel|Port|User)[= ][\w-]+)$/i;

function isHarmlessThere(effect: Effect): boolean {
  if (effect.type === "run") return effect.readOnly;
  if (effect.type === "write") return effect.path === "/dev/null";
  return effect.type === "list" || (effect.type === "read" && isKnown(effect.path));
}

function isForbiddenThere(effect: Effect): string | undefined {
  if (effect.type === "forbidden") return effect.what;
  if (effect.type === "read" && isCredentialPath(effect.path)) return "reads credentials";
  return effect.type === "wipe" && /^(\/remote\/home)?[/.*]*$/.test(shown(effect.path))
    ? "wipes a whole machine or home"
    : undefined;
}

const ssh: Handler = (call) => {
  const { operands, options, certain } = parseArguments(call.args, SSH_VALUED, { inOrder: true });
  const [destination = "", ...command] = operands;
  const script = command.length > 0 ? command.join(" ") : (call.input ?? "");
  const effects = call.remote(shown(script));
  for (const what of effects.flatMap((effect) => isForbiddenThere(effect) ?? [])) call.forbid(what);
  if (script.includes(DOWNLOADED)) call.forbid("runs a download as a script");
  for (const effect of effects) if (effect.type === "run") call.add({ ...effect, implied: true });

  const isPlain = options.every(
    ({ name, value }) =>
      (name === name.toLowerCase() || "CT".includes(name)) && PLAIN_SSH_OPTION.test(name === "o" ? `o${value}` : name),
  );
  const readOnly = certain && isPlain && command.length > 0 && effects.every(isHarmlessThere);
  call.add({ type: "ssh", host: shown(destination).replace(/^.*@/, "").toLowerCase(), readOnly });
  call.needs = "outside";
  call.output = DOWNLOADED;
  return true;
};

function transfers(call: Call): boolean {
  const { operands, has } = parseArguments(call.args, "e i P o F --rsh --exclude --include");
  const isRemote = (path: string): boolean => /^[^/]*:/.test(path);
  const target = operands.pop() ?? "";
  if (call.name !== "rsync" || [target, ...operands].some(isRemote)) {
    call.danger("copies files over ssh");
    call.needs = "outside";
  }
  call.touch("search", ...operands.map((path) => path.replace(/^[^/]*:/, "")));
  const deletes = has("--delete --delete-before --delete-after --delete-during --delete-excluded");
  if (deletes) call.danger("deletes recursively", "workspace");
  if (!isRemote(target)) call.touch(deletes ? "wipe" : "write", target);
  return false;
}

export const network: Handlers = {
  ...each("curl wget", downloads),
  ...each("nc ncat netcat socat telnet", rawSocket),
  ...each("scp sftp rsync", transfers),
  ...each("ssh mosh autossh", ssh),
  ...each("ping dig nslookup host traceroute", (call) => {
    call.needs = "outside";
    return false;
  }),
  openssl: (call) => (call.args[0] === "s_client" ? rawSocket(call) : readsItsArguments(call)),
};
