import { isSecretName } from "../../../core/secrets.js";
import { derivedFrom, UNKNOWN } from "../text.js";
import { each, type Handlers, parseArguments } from "./handler.js";

export const builtins: Handlers = {
  ...each(": true false exit return break continue shift wait jobs times pwd sleep", () => true),

  ...each("cd pushd popd", (call) => {
    const [folder = call.name === "cd" ? "~" : UNKNOWN] = parseArguments(call.args).operands;
    if (folder !== "~") call.touch("list", folder);
    call.changeFolder(folder === "-" ? UNKNOWN : folder);
    return true;
  }),

  echo(call) {
    const text = call.args.filter((arg) => !/^-[neE]+$/.test(arg)).join(" ");
    call.output = text.includes("\\") ? text + UNKNOWN : text;
    return true;
  },

  printf(call) {
    const [format = "", ...values] = call.args;
    const text = format.replace(/%s/g, () => values.shift() ?? "").replaceAll("\\n", "\n");
    call.output = /[%\\]/.test(text) || values.length > 0 ? derivedFrom(call.args.join("")) : text;
    return !format.startsWith("-v");
  },

  ...each("test [", (call) => !call.args.some((arg) => arg === "-v" || arg === "-R")),

  ...each("which type", (call) => {
    if (call.args.length === 1) call.output = call.args[0];
    return true;
  }),

  ...each("export declare typeset local readonly", (call) => {
    const { operands, has } = parseArguments(call.args);
    if (operands.length === 0 || has("p")) call.touch("read", UNKNOWN);
    for (const assignment of operands) call.assign(assignment);
    return !has("i n a A") && !operands.some((it) => /^[^=]*\[/.test(it));
  }),

  read(call) {
    const names = parseArguments(call.args, "d n N p t u").operands;
    for (const name of names) call.assign(`${name}=${derivedFrom(call.input)}`);
    return names.every((name) => /^\w+$/.test(name));
  },

  set(call) {
    if (call.args.length === 0) call.touch("read", UNKNOWN);
    return call.args.every((arg) => /^([-+][euxvoE]+|pipefail|errexit|nounset|xtrace)$/.test(arg));
  },

  printenv(call) {
    if (call.args.length === 0 || call.args.some((name) => !/^\w+$/.test(name) || isSecretName(name))) {
      call.touch("read", UNKNOWN);
    }
    return true;
  },

  eval(call) {
    call.script(call.args.join(" "));
    return true;
  },

  trap(call) {
    call.script(parseArguments(call.args).operands[0] ?? "");
    return false;
  },

  alias(call) {
    for (const definition of call.args) call.script(definition.replace(/^[^=]*=?/, ""));
    call.add({ type: "dynamic", what: "defines an alias" });
    return false;
  },

  umask(call) {
    if (call.args.some((mask) => /^[0-7]*[0145]$/.test(mask))) call.forbid("makes new files writable by everyone");
    return call.args.length === 0;
  },
};
