import { derivedFrom, isKnown, UNKNOWN } from "../text.js";
import { each, type Handler, type Handlers, parseArguments } from "./handler.js";

const IN_ORDER = { inOrder: true };
const isAssignment = (word: string | undefined): boolean => /^\w+=/.test(word ?? "");

/** Starts the command that follows its own options and `own` operands, and does nothing else. */
function transparent(valued = "", own = 0): Handler {
  return (call) => {
    const { operands, values } = parseArguments(call.args, valued, IN_ORDER);
    call.run(operands.slice(own));
    return call.name !== "time" || values("o --output").length === 0;
  };
}

const elevates: Handler = (call) => {
  const valued = call.name === "su" || call.name === "runuser" ? "c s u --command" : "u g h p C D R T U --user --group";
  const { operands, values, has } = parseArguments(call.args, valued, { inOrder: call.name !== "su" });
  call.danger("runs as another user");
  call.needs = "outside";
  for (const script of values("c --command")) call.script(script);
  const command = call.name === "su" ? [] : operands.filter((word) => !isAssignment(word));
  if (command.length > 0) call.run(command);
  else if (!has("c --command") && call.input !== undefined) call.script(call.input);
  return false;
};

export const wrappers: Handlers = {
  ...each("builtin nohup setsid busybox chronic unbuffer noglob", transparent()),
  exec: transparent("a"),
  time: transparent("o f --output --format"),
  ...each("nice ionice", transparent("n c --adjustment")),
  stdbuf: transparent("i o e"),
  timeout: transparent("s k --signal --kill-after", 1),
  ...each("sudo doas pkexec su runuser run0", elevates),

  ...each("strace ltrace unshare nsenter caffeinate xvfb-run", (call) => transparent("o e p t")(call) && false),
  ...each("chroot taskset chrt", (call) => transparent("", 1)(call) && false),

  ...each("flock script", (call) => {
    for (const script of parseArguments(call.args, "c --command").values("c --command")) call.script(script);
    return transparent("w c", 1)(call) && false;
  }),

  command(call) {
    const { operands, has } = parseArguments(call.args, "", IN_ORDER);
    if (has("v V")) call.output = operands.join("\n");
    else call.run(operands);
    return true;
  },

  env(call) {
    const { operands, values } = parseArguments(call.args, "u C S --unset --chdir --split-string", IN_ORDER);
    if (operands[0] === "-") operands.shift();
    while (isAssignment(operands[0])) call.assign(operands.shift() as string);
    const [split] = values("S --split-string");
    if (split !== undefined) call.script([split, ...operands].join(" "));
    else if (operands.length > 0) call.run(operands, { cwd: values("C --chdir")[0] });
    else call.touch("read", UNKNOWN);
    return true;
  },

  ...each("watch parallel", (call) => {
    const { operands } = parseArguments(call.args, "n j --interval --jobs", IN_ORDER);
    call.script(operands.filter((it) => it !== ":::").join(" "));
    return call.name === "watch";
  }),

  xargs(call) {
    const valued = "a d E I L n P s --arg-file --delimiter --max-args --max-procs";
    const { operands, values, has } = parseArguments(call.args, valued, IN_ORDER);
    call.touch("read", ...values("a --arg-file"));
    const given = has("a --arg-file") ? UNKNOWN : (call.input ?? UNKNOWN);
    const items = [...given.split(/\s+/).filter(Boolean), ...(/["'\\]/.test(given) ? [derivedFrom(given)] : [])];
    const [placeholder = has("i --replace") ? "{}" : undefined] = values("I");
    if (operands.length === 0) return true;
    if (!placeholder) call.run([...operands, ...items]);
    else
      for (const item of isKnown(given) ? given.split("\n") : items)
        call.run(operands.map((word) => word.replaceAll(placeholder, () => item)));
    return true;
  },
};
