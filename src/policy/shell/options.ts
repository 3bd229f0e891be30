import { isKnown } from "./text.js";

export interface Arguments {
  operands: string[];
  /** Short options by letter, long ones with their dashes. */
  options: { name: string; value?: string }[];
  /** Whether any of the space-separated options is given. A long one also counts when abbreviated. */
  has(names: string): boolean;
  values(names: string): string[];
  /** False if unknown text might turn out to be an option. */
  certain: boolean;
}

function isOneOf(option: string, names: string): boolean {
  return names.split(" ").some((name) => name === option || (option.startsWith("--") && name.startsWith(option)));
}

/**
 * Splits arguments as getopt does. `valued` lists the options that take a value.
 * With `inOrder`, the first operand ends the options, as for a program that starts another.
 */
export function parseArguments(args: string[], valued = "", { inOrder = false } = {}): Arguments {
  const operands: string[] = [];
  const options: Arguments["options"] = [];
  const valuedNames = valued.split(/\s+/);
  const takesValue = (name: string): boolean => valuedNames.includes(name);
  const rest = [...args];
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (arg === "--") {
      operands.push(...rest.splice(0));
    } else if (arg.startsWith("--")) {
      const [name = arg, ...value] = arg.split("=");
      options.push({ name, value: value.length > 0 ? value.join("=") : takesValue(name) ? rest.shift() : undefined });
    } else if (arg.startsWith("-") && arg !== "-") {
      const letters = [...arg.slice(1)];
      for (let name = letters.shift(); name !== undefined; name = letters.shift()) {
        options.push({ name, value: takesValue(name) ? letters.splice(0).join("") || rest.shift() : undefined });
      }
    } else {
      operands.push(arg, ...(inOrder ? rest.splice(0) : []));
    }
  }
  const beforeSeparator = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  return {
    operands,
    options,
    has: (names) => options.some(({ name }) => isOneOf(name, names)),
    values: (names) => options.flatMap(({ name, value }) => (isOneOf(name, names) ? (value ?? []) : [])),
    certain: beforeSeparator.every(isKnown),
  };
}
