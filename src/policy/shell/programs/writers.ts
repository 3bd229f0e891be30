import { UNKNOWN } from "../text.js";
import { type Call, each, type Handler, type Handlers, parseArguments } from "./handler.js";

function isWorldWritable(mode: string): boolean {
  return (
    /^[+=]?[0-7]*[2367]$/.test(mode) ||
    mode.split(",").some((it) => /^[ug]*[oa][ugoa]*([-+=]\w*)*?[+=][rxXst]*[wug]/.test(it))
  );
}

function checkModes(call: Call, modes: string[]): void {
  if (modes.some(isWorldWritable)) call.forbid("makes files writable by everyone");
}

function writer(valued = ""): Handler {
  return (call) => {
    const { operands, values } = parseArguments(call.args, valued);
    checkModes(call, values("m --mode"));
    call.touch("write", ...operands);
    return false;
  };
}

/** Returns the sources, having reported the destination. */
function copies(call: Call): string[] {
  const { operands, values } = parseArguments(call.args, "t m o g S --target-directory --mode");
  const [target = operands.length > 1 ? operands.pop() : "."] = values("t --target-directory");
  checkModes(call, values("m --mode"));
  // The target may be a folder, in which each source keeps its name.
  const inside = operands.map((source) => `${target}/${source.replace(/\/+$/, "").replace(/^.*\//, "")}`);
  const created = target?.startsWith("/dev/") ? [] : inside.filter((it) => !it.endsWith("/.."));
  call.touch("write", target ?? ".", ...created);
  return operands;
}

export const writers: Handlers = {
  ...each("mkdir mkfifo rmdir unlink", writer("m --mode")),
  touch: writer("d t r --date"),
  truncate: writer("s r --size"),

  tee(call) {
    writer()(call);
    return true;
  },

  ...each("rm rimraf shred trash", (call) => {
    const { operands, has } = parseArguments(call.args);
    const recursive = call.name === "rimraf" || call.name === "trash" || has("r R --recursive");
    if (recursive) call.danger("deletes recursively", "workspace");
    if (has("--no-preserve-root")) call.forbid("wipes the root folder");
    call.touch(recursive ? "wipe" : "write", ...operands);
    return false;
  }),

  ...each("cp install", (call) => {
    call.touch(parseArguments(call.args).has("r R a --recursive --archive") ? "search" : "read", ...copies(call));
    return false;
  }),

  mv(call) {
    const sources = copies(call);
    call.touch("read", ...sources);
    call.touch("write", ...sources);
    call.touch("wipe", ...sources.filter((source) => !source.endsWith("*") || source.startsWith("/")));
    return false;
  },

  // Whatever the link leads to can be read and written through it, later in the same line.
  ln(call) {
    const sources = copies(call);
    call.touch("search", ...sources);
    call.touch("write", ...sources);
    return false;
  },

  ...each("chmod chown chgrp", (call) => {
    const [mode = "", ...paths] = call.args.filter((arg) => !/^(-[RcfvhHLP]+|--.*)$/.test(arg));
    if (call.name === "chmod") checkModes(call, [mode]);
    call.touch("write", ...paths);
    return false;
  }),

  dd(call) {
    const valuesOf = (key: string): string[] =>
      call.args.filter((arg) => arg.startsWith(key)).map((arg) => arg.slice(3));
    call.touch("read", ...valuesOf("if="));
    call.touch("write", ...valuesOf("of="));
    return false;
  },

  tar(call) {
    const [first = "", ...rest] = call.args;
    const args = [first.startsWith("-") ? first : `-${first}`, ...rest];
    const { operands, has, values } = parseArguments(args, "f C I --file --directory --exclude");
    const creates = has("c r u --create --append --update");
    call.touch(creates ? "write" : "read", ...values("f --file").filter((file) => file !== "-"));
    if (creates) call.touch("search", ...operands, ...values("C --directory"));
    if (has("x --extract")) call.touch("write", `${values("C --directory")[0] ?? "."}/${UNKNOWN}`);
    for (const script of values("I --to-command --use-compress-program")) call.script(script);
    return false;
  },

  zip(call) {
    const [archive = "", ...sources] = parseArguments(call.args).operands;
    call.touch("write", archive);
    call.touch("search", ...sources);
    return false;
  },
};
