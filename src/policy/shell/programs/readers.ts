import { isKnown, UNKNOWN } from "../text.js";
import { each, type Handler, type Handlers, parseArguments } from "./handler.js";

/** Reads its operands, and is read-only without the options in `unsafe`. */
function reader(valued = "", unsafe = ""): Handler {
  return (call) => {
    const { operands, options, has, certain } = parseArguments(call.args, valued);
    const lists = options.filter(({ name }) => /^--(files0|from|to|rand)/.test(name));
    call.touch("read", ...operands, ...lists.flatMap(({ value = UNKNOWN }) => [value, UNKNOWN]));
    return !unsafe || (certain && !has(unsafe));
  };
}

function lister(unsafe = ""): Handler {
  return (call) => {
    const { operands, has, certain } = parseArguments(call.args);
    call.touch("list", ...operands);
    return !unsafe || (certain && !has(unsafe));
  };
}

const GREP_VALUED = `e f m A B C d D g t T j M --regexp --file --max-count --include --exclude --exclude-dir --glob
  --iglob --type --type-not --context --after-context --before-context --max-depth --replace --sort`;

const grep: Handler = (call) => {
  const isRipgrep = !call.name.endsWith("grep");
  const valued = isRipgrep ? `${GREP_VALUED} r` : GREP_VALUED.replace(" g t T j M", "");
  const { operands, has, values, certain } = parseArguments(call.args, valued);
  const paths =
    has("e f --regexp") || values("--file").length > 0 || call.args.includes("--files") ? operands : operands.slice(1);
  const descends = isRipgrep || has("r R d --recursive --dereference-recursive --directories");
  const roots = paths.length > 0 || !descends || (isRipgrep && call.input !== undefined) ? paths : ["."];
  // ripgrep passes over hidden files unless it is told otherwise.
  const seesHidden = isRipgrep ? has("u . L --hidden --unrestricted --follow") : descends;
  call.touch(seesHidden ? "search" : "read", ...roots);
  const globs = values("g --glob --iglob --include").filter((it) => !it.startsWith("!"));
  call.touch("read", ...values("f --file"), ...globs.map((it) => it.replaceAll("*", "")));
  return !isRipgrep || (certain && !has("--pre --hostname-bin --pager"));
};

/** Printing, deleting and substituting, but not sed's commands that run or open something: e, r and w. */
function isPlainSed(script: string): boolean {
  const substitution = /s([^\w\s\\])(?:\\.|(?!\1)[^\\\n])*\1(?:\\.|(?!\1)[^\\\n])*\1[gIip\d]*/g;
  const address = /\/(?:\\.|[^/\\\n])*\/I?/g;
  const tokens = new RegExp(`${substitution.source}|${address.source}`, "g");
  return /^[\d\s,;$!{}~+=pdqnNPDhHgGxl]*$/.test(script.replace(tokens, ";"));
}

const sed: Handler = (call) => {
  // What follows -i is a backup suffix, not more options.
  const args = call.args.map((arg) => arg.replace(/^(-[nErsuz]*i).+/, "$1"));
  const { operands, has, values, certain } = parseArguments(args, "e f l --expression --file");
  const scripts = has("e f --expression --file") ? values("e --expression") : operands.splice(0, 1);
  call.touch("read", ...operands, ...values("f --file"));
  if (has("i I --in-place")) call.touch("write", ...operands);
  for (const [, verb, path = ""] of scripts.join("\n").matchAll(/(?:^|[\d$/;\s])([rRwW]) +(\S+)$/gm)) {
    call.touch(verb?.toLowerCase() === "r" ? "read" : "write", path);
  }
  return certain && !has("i I f --in-place --file") && scripts.every(isPlainSed);
};

const awk: Handler = (call) => {
  const { operands, options, certain } = parseArguments(call.args, "F v f");
  const [program = "", ...files] = operands;
  call.touch("read", ...(options.some(({ name }) => name === "f") ? operands : files));
  for (const [, script = ""] of program.matchAll(/system\s*\(\s*"([^"]*)"/g)) call.script(script);
  const code = program.replace(/"(\\.|[^"\\])*"/g, '""');
  const reachesOut = /system|getline|ENVIRON|ARGV|@/.test(program) || /(?<!\|)\|(?!\|)|printf?\b[^;}]*>/.test(code);
  return certain && !reachesOut && options.every(({ name }) => name === "F" || name === "v");
};

const find: Handler = (call) => {
  const args = call.args.filter((arg, index) => index > 1 || !/^-[HLP]$/.test(arg));
  const firstTest = args.findIndex((arg) => /^[-(!]/.test(arg));
  const given = firstTest === -1 ? args : args.slice(0, firstTest);
  const roots = given.length > 0 ? given : ["."];
  const names = args.filter((_, index) => /^-i?name$/.test(args[index - 1] ?? ""));
  const isFiltered = args.some(
    (arg, at) => /^-(i?name|i?path|i?regex|newer|[acm](time|min)|size|empty)$/.test(arg) && args[at + 1] !== "*",
  );
  const found = roots.flatMap((root) =>
    isFiltered
      ? [UNKNOWN, ...names.map((name) => name.replaceAll("*", ""))].map((it) => `${root}/${it}`)
      : `${root}/${UNKNOWN}`,
  );
  const deletes = (): void => {
    call.danger("deletes recursively", "workspace");
    call.touch(isFiltered ? "write" : "wipe", ...(isFiltered ? found : roots));
  };
  call.touch("list", ...roots);

  for (const [index, arg] of args.entries()) {
    if (arg === "-delete") deletes();
    if (/^-(fprint0?|fprintf|fls)$/.test(arg)) call.touch("write", args[index + 1] ?? "");
    if (!/^-(exec|ok)(dir)?$/.test(arg)) continue;
    const rest = args.slice(index + 1);
    const end = rest.findIndex((it) => it === ";" || it === "+");
    const command = end === -1 ? rest : rest.slice(0, end);
    if (/(^|\/)(rm|shred|unlink)$/.test(command[0] ?? "")) deletes();
    for (const path of found) call.run(command.map((it) => it.replaceAll("{}", () => path)));
  }
  call.output = [UNKNOWN, ...(isFiltered ? [] : roots)].join("\n");
  return args.every(isKnown) && !args.some((arg) => /^-(delete|fprint|fls)/.test(arg));
};

export const readers: Handlers = {
  ...each(
    `cat tac nl wc rev od hexdump strings cmp comm paste join fold fmt expand unexpand column zcat bzcat xzcat
     md5sum sha1sum sha256sum sha512sum shasum cksum`,
    reader(),
  ),
  ...each("head tail", reader("n c --lines --bytes")),
  cut: reader("d f c b"),
  base64: reader("w", "o --output"),
  file: reader("", "C --compile"),
  ...each("less more", reader("", "o O k --log-file --LOG-FILE --lesskey-src")),
  ...each("ls stat du df realpath readlink basename dirname", lister()),
  tree: lister("o R"),
  ...each("fd fdfind", lister("x X --exec --exec-batch")),
  ...each(
    "tr seq expr uname whoami id groups nproc uptime free arch locale getconf tty who w cal pgrep lscpu lsblk",
    () => true,
  ),
  ...each("grep egrep fgrep zgrep rg ag", grep),
  ...each("awk gawk mawk", awk),
  sed,
  find,

  date: ({ args }) =>
    args.every((arg, at) => /^(\+|-u$|-R$|-I|--utc$|--iso|-d$|--date)/.test(arg) || args[at - 1] === "-d"),
  hostname: ({ args }) => args.every((arg) => /^-[sfiId]$/.test(arg)),

  diff(call) {
    const { operands, has } = parseArguments(call.args, "x U I");
    call.touch(has("r --recursive") ? "search" : "read", ...operands);
    return reader("x U I")(call);
  },

  sort(call) {
    const valued = "o k t T S --output";
    call.touch("write", ...parseArguments(call.args, valued).values("o --output"));
    return reader(valued, "o T --output --compress-program")(call);
  },

  ...each("uniq xxd", (call) => {
    const { operands, certain } = parseArguments(call.args, call.name === "uniq" ? "f s w" : "l s c g");
    call.touch("read", ...operands.slice(0, 1));
    call.touch("write", ...operands.slice(1));
    return certain && operands.length < 2;
  }),

  jq(call) {
    const { operands, has } = parseArguments(call.args, "--arg --argjson --indent");
    call.touch("read", ...(has("f --from-file --rawfile --slurpfile") ? operands : operands.slice(1)));
    if (operands.some((it) => /(?<![.\w])env\b|\$ENV/.test(it))) call.touch("read", UNKNOWN);
    return true;
  },

  ps(call) {
    // Without a dash, `e` prints each process's environment.
    if (call.args.some((arg) => /^[a-z]*e[a-z]*$|^-\w*E/.test(arg))) call.touch("read", UNKNOWN);
    return true;
  },
};
