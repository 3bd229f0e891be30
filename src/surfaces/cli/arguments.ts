const GLOBAL_OPTIONS_WITH_VALUE = ["-C", "--repo", "--config"];
const HELP_OPTIONS = ["-h", "--help"];
const YOLO_OPTIONS = ["-yolo", "--yolo"];

/** The position of the command's name, or -1. */
export const commandIndex = (args: string[]): number =>
  args.findIndex((arg, index) => !arg.startsWith("-") && !GLOBAL_OPTIONS_WITH_VALUE.includes(args[index - 1] ?? ""));

export const commandIn = (args: string[]): string | undefined => args[commandIndex(args)];

/** Commander's own default command would swallow a mistyped one. */
function withDefaultCommand(args: string[]): string[] {
  if (commandIndex(args) !== -1) return args;
  if (args.some((arg) => HELP_OPTIONS.includes(arg)))
    return ["help", ...args.filter((arg) => !HELP_OPTIONS.includes(arg))];
  return [args.some((arg) => YOLO_OPTIONS.includes(arg)) ? "chat" : "list", ...args];
}

/** Other tools take `-yolo` with one dash, and before the command. Commander can read neither. */
function withStandardYolo(args: string[]): string[] {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const spelled = args.map((arg, index) => (arg === "-yolo" && index < end ? "--yolo" : arg));
  const [flag, command] = [spelled.indexOf("--yolo"), commandIndex(spelled)];
  if (flag === -1 || flag > command) return spelled;
  return spelled.toSpliced(flag, 1).toSpliced(command, 0, "--yolo");
}

/** What was typed, in the form that commander reads. It always names a command. */
export const standardArguments = (args: string[]): string[] => withStandardYolo(withDefaultCommand(args));
