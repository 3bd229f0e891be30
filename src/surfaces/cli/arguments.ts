import type { Command } from "commander";

const GLOBAL_OPTIONS_WITH_VALUE = ["-C", "--repo", "--config"];
const CHAT_OPTIONS_WITH_VALUE = ["--agent", "--provider", "--model", "--mode", "--effort"];
const MESSAGE_OPTIONS = ["-m", "--message"];
const HELP_OPTIONS = ["-h", "--help"];
const YOLO_OPTIONS = ["-yolo", "--yolo"];

/** The position of the command's name, or -1. */
export const commandIndex = (args: string[]): number =>
  args.findIndex((arg, index) => !arg.startsWith("-") && !GLOBAL_OPTIONS_WITH_VALUE.includes(args[index - 1] ?? ""));

export const commandIn = (args: string[]): string | undefined => args[commandIndex(args)];

export const findCommand = (program: Command, name = ""): Command | undefined =>
  program.commands.find((it) => [it.name(), ...it.aliases()].includes(name));

/** Commander's own default command would swallow a mistyped one. */
function withDefaultCommand(args: string[]): string[] {
  const at = commandIndex(args);
  const hasYolo = args.some((arg) => YOLO_OPTIONS.includes(arg));
  // As in `baton -yolo --model NAME`, where the first word is an option's value and no command.
  if (hasYolo && CHAT_OPTIONS_WITH_VALUE.includes(args[at - 1] ?? "")) return ["chat", ...args];
  if (at !== -1) return args;
  if (args.some((arg) => HELP_OPTIONS.includes(arg)))
    return ["help", ...args.filter((arg) => !HELP_OPTIONS.includes(arg))];
  return [hasYolo ? "chat" : "list", ...args];
}

/** Commander reads a command's option only after the command. */
function afterCommand(args: string[], option: string): string[] {
  const [at, command] = [args.indexOf(option), commandIndex(args)];
  return at === -1 || at > command ? args : args.toSpliced(at, 1).toSpliced(command, 0, option);
}

/** Other tools take `-yolo` with one dash. */
function withStandardYolo(args: string[]): string[] {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const isOption = (index: number): boolean => index < end && !MESSAGE_OPTIONS.includes(args[index - 1] ?? "");
  return args.map((arg, index) => (arg === "-yolo" && isOption(index) ? "--yolo" : arg));
}

/** What was typed, in the form that commander reads. It always names a command. */
export const standardArguments = (args: string[]): string[] =>
  ["--yolo", ...HELP_OPTIONS].reduce(afterCommand, withStandardYolo(withDefaultCommand(args)));
