import { hasMarks, UNKNOWN } from "../text.js";
import { type Call, each, type Handler, type Handlers, parseArguments, readsItsArguments } from "./handler.js";

interface Verbs {
  valued?: string;
  looks?: RegExp;
  dangerous?: [verbs: RegExp, what: string][];
  /** Verbs that print a credential. */
  reveals?: RegExp;
}

/** A client of a daemon or a service. The sandbox hides those, so it can work only outside. */
function client({ valued = "", looks, dangerous = [], reveals }: Verbs): Handler {
  return (call) => {
    const { operands, certain } = parseArguments(call.args, valued);
    const verbs = `${operands.join(" ")} `;
    call.needs = "outside";
    call.canonical = [call.name, ...operands];
    readsItsArguments(call);
    if (reveals?.test(`${call.args.join(" ")} `)) call.forbid("reads credentials");
    for (const [pattern, what] of dangerous) if (pattern.test(verbs)) call.danger(what);
    return certain && looks?.test(verbs) === true;
  };
}

const containers = client({
  valued: "H c p --host --context --file --project-name --profile --tail --since --format --filter",
  looks: /^(compose |container |image |volume |network )?(ps|ls|images|logs|top|stats|version|info|port) /,
  dangerous: [
    [/^(\S+ ){0,2}(rm|rmi|remove|prune|down|kill) /, "removes containers or their data"],
    [/^(\S+ )?push /, "publishes"],
  ],
});

const cloud = client({
  dangerous: [
    [/(^| )(delete\S*|destroy|terminate\S*|rm|rb|apply|deploy|publish|uninstall|up) /, "changes live infrastructure"],
  ],
  reveals: /print-(access|identity)-token|get-access-token|export-credentials|get-secret-value|configure get /,
});

const kubernetes = client({
  valued: "n o l --namespace --context",
  looks: /^(get|describe|logs|top|version) /,
  dangerous: [[/^(delete|apply|drain|replace|scale|patch|rollout) /, "changes live infrastructure"]],
  reveals: /config view.*--raw/,
});

function always(how: "forbid" | "danger", what: string): Handler {
  return (call) => {
    call[how](what);
    call.needs = "outside";
    return false;
  };
}

/** What an agent may ask of Baton. Every other verb belongs to the person. */
const AGENT_VERBS =
  /^(|list|ls|status|open|show|log|diff|wait|note|agents|doctor|help|audit|scan|costs|search|policy( check.*)?|spec \d+|spec \S+ (show|status|diff))$/;
/** The word that turns one of those into a command of the person's. */
const PERSONS_FORMS = new Map(
  Object.entries({ agents: "changelog", costs: "reset", doctor: "--report", scan: "--install-hook" }),
);

function baton(call: Call): boolean {
  const { operands } = parseArguments(call.args, "C --config --repo --command --read --write --mode");
  const [verb = ""] = operands;
  const asked = verb === "policy" || verb === "spec" ? operands.join(" ") : verb;
  const word = PERSONS_FORMS.get(verb);
  if (!AGENT_VERBS.test(asked) || (word && call.args.includes(word)))
    call.forbid("acts for the person, as by answering a request");
  call.needs = "outside";
  // A variable or a glob may turn out to be that word.
  return verb !== "note" && !(word && call.args.some(hasMarks));
}

export const system: Handlers = {
  ...each(
    "mkfs mke2fs mkswap wipefs blkdiscard fdisk sfdisk gdisk sgdisk cfdisk parted",
    always("forbid", "formats a device"),
  ),
  ...each("shutdown reboot halt poweroff", always("danger", "stops the machine")),
  ...each(
    "mount umount iptables nft ufw passwd useradd userdel usermod crontab at launchctl",
    always("danger", "changes the system"),
  ),
  ...each("pkill killall", (call) => {
    call.danger("ends processes by name", "processes");
    return false;
  }),
  ...each("docker podman nerdctl docker-compose", containers),
  ...each("terraform tofu pulumi helm aws gcloud az vercel netlify fly flyctl wrangler firebase heroku", cloud),
  ...each("baton baton-agents", baton),

  diskutil(call) {
    if (/erase|partition|zero|format/i.test(call.args[0] ?? "")) call.forbid("formats a device");
    return false;
  },
  security: client({ reveals: /^(find-\S+-password|dump-keychain|export) / }),
  "secret-tool": client({ reveals: /^(lookup|search) / }),
  gpg: client({ reveals: /--export-secret/ }),

  systemctl: client({
    valued: "n t p --lines --type --state --property",
    looks: /^( |(status|is-active|is-enabled|is-failed|list-\S+) )/,
    dangerous: [[/^(stop|restart|disable|mask|kill|reboot|poweroff|halt) /, "stops a service"]],
  }),
  service: client({ looks: /^\S+ status $/, dangerous: [[/ (stop|restart) /, "stops a service"]] }),
  journalctl(call) {
    call.needs = "outside";
    return !parseArguments(call.args).has(
      "--vacuum-size --vacuum-time --vacuum-files --rotate --flush --sync --setup-keys --cursor-file",
    );
  },
  kubectl(call) {
    if (call.args.some((arg) => /^secrets?\b/.test(arg))) call.touch("read", UNKNOWN);
    const isRedirected = call.args.some((arg) => /^(--kubeconfig|--server|-s$)/.test(arg));
    return kubernetes(call) && !isRedirected;
  },
  gh: client({
    valued: "R --repo",
    looks: /^(pr|issue|run|repo|release|workflow) (view|list|status|diff|checks) /,
    dangerous: [[/^\S+ (create|merge|delete|upload|edit|close|comment|review|set) /, "publishes"]],
    reveals: /^auth (token|status.* (-t|--show-token)) /,
  }),
};
