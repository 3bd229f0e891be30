import { isKnown } from "../text.js";
import { type Arguments, type Call, type Handlers, parseArguments } from "./handler.js";

const words = (text: string): Set<string> => new Set(text.split(/\s+/));

/** These can print what files hold. */
const SHOWS_CONTENT = words(
  "diff show log blame annotate grep cat-file whatchanged diff-tree diff-index diff-files range-diff",
);
const SHOWS_NAMES = words(`status ls-files ls-tree rev-parse rev-list describe shortlog merge-base name-rev show-ref
  for-each-ref check-ignore check-attr count-objects cherry show-branch version`);
/** They write only to the working tree, which the sandbox permits. */
const KEEPS_OUT_OF_GIT_FOLDER = words("apply clean format-patch archive");
const RUNS_OR_WRITES = "O --output --ext-diff --open-files-in-pager --textconv --filters --help";
const HARMLESS_SETTING =
  /^(color\.|core\.quotepath=|core\.pager=(cat)?$|user\.|advice\.|diff\.(renames|noprefix|algorithm))/i;
const LISTING = "l --list --contains --no-contains --merged --no-merged --points-at --show-current";

function onlyLists(verb: string, { operands, has }: Arguments): boolean {
  const [action] = operands;
  switch (verb) {
    case "branch":
    case "tag":
      return (
        !has("d D m M c C f u --delete --move --copy --force --set-upstream-to --unset-upstream --edit-description") &&
        (operands.length === 0 || has(LISTING))
      );
    case "remote":
      return action === undefined || action === "get-url";
    case "stash":
    case "worktree":
    case "notes":
      return action === "list" || action === "show";
    case "reflog":
      return action !== "expire" && action !== "delete" && action !== "drop";
    case "submodule":
      return action === undefined || action === "status";
    case "config":
      return (
        action === "get" ||
        action === "list" ||
        has("l --list --get --get-all --get-regexp") ||
        (operands.length === 1 && !has("e --edit --unset --unset-all --remove-section") && action !== "edit")
      );
    default:
      return false;
  }
}

/** A remote needs the user's credentials, and a submodule's git folder is in their clone. */
function needsRemote(verb: string, { operands: [action = ""] }: Arguments): boolean {
  if (verb === "remote") return /^(update|prune|show)$/.test(action);
  if (verb === "lfs") return /^(fetch|pull|push|clone|lock|locks|unlock)$/.test(action);
  if (verb === "submodule") return !/^(|status)$/.test(action);
  return /^(push|send-pack|send-email|fetch|pull|clone|ls-remote|svn|p4)$/.test(verb);
}

function destroysWork(verb: string, { operands, has }: Arguments): boolean {
  const [action] = operands;
  switch (verb) {
    case "reset":
      return has("--hard");
    case "clean":
      return !has("n --dry-run");
    case "checkout":
    case "restore":
      return has("f --force") || (operands.includes(".") && !has("S --staged"));
    case "branch":
      return has("D") || (has("d --delete") && has("f --force"));
    case "stash":
      return action === "drop" || action === "clear";
    case "rm":
      return has("r") && !has("--cached");
    case "worktree":
      return action === "remove";
    default:
      return /^(filter-branch|filter-repo|prune|update-ref)$/.test(verb) || (verb === "reflog" && action === "expire");
  }
}

function nestedCommands(call: Call, verb: string, args: string[], parsed: Arguments): void {
  if (verb === "rebase") for (const script of parsed.values("x --exec")) call.script(script);
  if (verb === "submodule" && args.includes("foreach")) {
    const command = args.slice(args.indexOf("foreach") + 1).filter((it) => it !== "--recursive");
    call.script(command.join(" "));
  }
  if (verb === "bisect" && args[0] === "run") call.run(args.slice(1));
  if (verb === "credential") call.forbid("reads credentials");
}

export const git: Handlers = {
  git(call) {
    const global = parseArguments(call.args, "C c --git-dir --work-tree --config-env --namespace", { inOrder: true });
    const [verb = "version", ...args] = global.operands;
    const parsed = parseArguments(args, "m n e x S G --message --grep --author --format --exec");
    const settings = global.values("c --config-env").filter((setting) => !HARMLESS_SETTING.test(setting));
    const folder = global.values("C").join("/") || ".";
    const within = (path: string): string => (path.startsWith("/") ? path : `${folder}/${path}`);
    call.canonical = ["git", verb, ...args];
    if (!isKnown(verb) || settings.some((it) => /^alias\./i.test(it)))
      call.add({ type: "dynamic", what: "runs a git command that is named only at run time" });
    for (const setting of settings)
      call.script(setting.replace(/^alias\.[^=]*=(?!!)/i, "=git ").replace(/^[^=]*=!?/, ""));

    const named = verb === "grep" && !parsed.has("e") ? parsed.operands.slice(1) : parsed.operands;
    const paths = named.flatMap((it) => [it, it.replace(/^[^:]*:/, "")]);
    const shows = SHOWS_CONTENT.has(verb) || verb === "add";
    const descends = parsed.has("--no-index --untracked");
    if (descends) call.touch("search", ...(paths.length > 0 ? paths : ["."]).map(within));
    else call.touch(shows ? "read" : "list", ...paths.map(within));
    call.touch("read", ...parsed.values("--contents --file").map(within));
    call.touch("write", ...parsed.values("--output").map(within));
    nestedCommands(call, verb, args, parsed);
    if (verb === "push" || verb === "send-pack" || verb === "send-email") call.danger("pushes to a remote");
    // For `clean`, -n takes no value.
    if (destroysWork(verb, parseArguments(args))) call.danger("throws work away", "workspace");

    const looks = SHOWS_CONTENT.has(verb) || SHOWS_NAMES.has(verb) || onlyLists(verb, parsed);
    const setsUp = verb === "config" && !looks;
    const setsUpAll = setsUp && parsed.has("--global --system");
    if (setsUpAll) call.danger("changes the git settings of every repository");
    else if (setsUp) call.danger("writes to .git", "workspace");
    if (needsRemote(verb, parsed) || setsUpAll) call.needs = "outside";
    else if (!looks && !KEEPS_OUT_OF_GIT_FOLDER.has(verb)) call.needs = "git folder";
    if (!looks && folder !== ".") call.touch("write", folder);
    const isRedirected = settings.length > 0 || global.has("p --paginate --exec-path --git-dir");
    return looks && parsed.certain && !isRedirected && !parsed.has(RUNS_OR_WRITES);
  },
};
