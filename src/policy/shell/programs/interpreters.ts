import { DOWNLOADED, derivedFrom, SHELL_OUTPUT } from "../text.js";
import { type Call, each, type Handler, type Handlers, parseArguments, readsItsArguments } from "./handler.js";

const isStandardInput = (file: string | undefined): boolean =>
  [undefined, "-", "/dev/stdin", "/dev/fd/0"].includes(file);

/** `<(…)` becomes such a path, followed by what it prints. */
const PIPE_PATH = "/dev/fd/";
const DELETES_TREE = /rmtree|rmSync|rm_rf|remove_tree/;
/** A quoted string, with the name before it, as in `open("file")`. */
const STRING_ARGUMENT = /(?<!\w)(\w*)\s{0,20}(?:\(\s{0,20})?(["'`])((?:(?!\2).){1,300})\2/g;

function runsFile(call: Call, file: string): void {
  if (file.startsWith(PIPE_PATH)) call.script(derivedFrom(file));
  else call.touch("read", file);
}

const shell: Handler = (call) => {
  const args = call.args.map((arg) => arg.replace(/^\+(?=[a-zA-Z]+$)/, "-"));
  const { operands, has } = parseArguments(args, "o O --rcfile --init-file", { inOrder: true });
  const [first] = operands;
  if (has("--version")) return true;
  if (has("c")) {
    call.script(first ?? "");
    call.touch("read", ...operands.slice(1));
    return !has("i --rcfile --init-file") && /^(ba|da|z)?sh$/.test(call.name);
  }
  if (first !== undefined && !isStandardInput(first) && !has("s")) {
    runsFile(call, first);
    return readsItsArguments(call);
  }
  if (call.input === undefined) call.add({ type: "hidden", what: "opens a shell whose commands cannot be seen" });
  else call.script(call.input);
  call.output = SHELL_OUTPUT;
  return false;
};

/** Code in another language is not parsed. This catches only what it spells out; the sandbox does the rest. */
function skim(call: Call, code: string): void {
  if (code.includes(DOWNLOADED)) call.forbid("runs a download as a script");
  if (/socket|fsockopen|net\b.*connect/is.test(code) && /dup2|pty\.spawn|\/bin\/(ba|z)?sh|\bsh -i/.test(code)) {
    call.forbid("opens a reverse shell");
  }
  if (/fork\W+while\W+fork|while\W+(true|1)\W+(os\.)?fork/i.test(code)) call.forbid("is a fork bomb");
  if (DELETES_TREE.test(code)) call.danger("deletes recursively", "workspace");
  for (const [, opener = "", , text = ""] of code.matchAll(STRING_ARGUMENT)) {
    if (/^(system|popen|exec|execSync)$/.test(opener)) call.script(text);
    else if (DELETES_TREE.test(opener)) call.touch("wipe", text);
    else if (/open|read|path|expanduser|file/i.test(opener)) call.touch("read", text);
  }
}

function interpreter(inline: string, valued = ""): Handler {
  return (call) => {
    const { operands, values, has } = parseArguments(call.args, `${inline} ${valued}`.trim(), { inOrder: true });
    const code = values(inline);
    const module = call.args.indexOf("-m");
    if (call.name === "python" && module !== -1) call.run(call.args.slice(module + 1), { implied: true });
    else if (code.length > 0) skim(call, code.join("\n"));
    else if (isStandardInput(operands[0])) skim(call, call.input ?? "");
    else if (operands[0]?.startsWith(PIPE_PATH)) skim(call, operands[0]);
    if (/^(perl|ruby)$/.test(call.name) && has("i")) call.touch("write", ...operands);
    if (/(^|\/)baton[^/]*\/dist\/cli\.js$/.test(operands[0] ?? "")) call.run(["baton", ...operands.slice(1)]);
    return readsItsArguments(call) || (call.name === "node" && call.args.join() === "-v");
  };
}

export const interpreters: Handlers = {
  ...each("sh bash dash zsh ksh ash fish csh tcsh", shell),
  ...each("source .", (call) => {
    const [file] = call.args;
    if (file === undefined || isStandardInput(file)) call.script(call.input ?? "");
    else runsFile(call, file);
    return false;
  }),
  python: interpreter("c", "m W X"),
  ...each("node nodejs tsx", interpreter("e p --eval --print", "r --require --import")),
  ...each("perl ruby", interpreter("e E", "r I")),
  php: interpreter("r"),
};
