import expandBraces from "brace-expansion";
import type { ParsedScript, Word, WordPart } from "unbash";
import { UNKNOWN, WILDCARD } from "./text.js";

/** Past this many readings of one command, the judge gives up and the command asks. */
export const MAX_READINGS = 256;

export class TooComplex extends Error {}

export interface Expander {
  home: string;
  /** Every value that the variable may have. */
  valuesOf(name: string): string[];
  /** Judges a nested script, and returns what it prints. */
  substitute(script: ParsedScript | undefined): string;
  /** Judges a construct that evaluates text, such as arithmetic. */
  evaluate(node: object): void;
}

/** Every way to take one item from each list. */
export function combinations<T>(lists: T[][]): T[][] {
  let heads: T[][] = [[]];
  for (const list of lists) {
    if (heads.length * list.length > MAX_READINGS) throw new TooComplex();
    // One item is the usual case. Copying for it would make a long command quadratic.
    if (list.length === 1) for (const head of heads) head.push(list[0] as T);
    else heads = heads.flatMap((head) => list.map((item) => [...head, item]));
  }
  return heads;
}

/** Marks where the shell splits a word into fields. */
const BREAK = "\u0000";

function unquoted(value: string): string {
  return value.replace(/[ \t\n]+/g, BREAK).replace(new RegExp(`${WILDCARD}?([*?[])`, "g"), `${WILDCARD}$1`);
}

function parameterValues(part: Extract<WordPart, { type: "ParameterExpansion" }>, expander: Expander): string[] {
  const { operation, prefix, index } = part;
  const values = expander.valuesOf(part.parameter);
  if (operation?.type === "Default" && !prefix && !index) {
    const fallback = textsOf(operation.operand, expander);
    const set = operation.operator.startsWith(":") ? values.filter(Boolean) : values;
    return operation.operator.endsWith("?") ? set : [...set, ...fallback];
  }
  if (!operation && !prefix && !index) return values;
  expander.evaluate(part);
  return [...values.filter(Boolean), UNKNOWN];
}

function readingsOfPart(part: WordPart, expander: Expander, quoted: boolean): string[] {
  const expanded = (values: string[]): string[] => (quoted ? values : values.map(unquoted));
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return [part.value];
    case "Glob":
      expander.evaluate(part);
      return [quoted ? part.value : WILDCARD + part.value];
    case "DoubleQuoted":
    case "LocaleString":
      return readingsOfParts(part.parts, expander, true);
    case "SimpleExpansion":
      return expanded(expander.valuesOf(part.text.slice(1)));
    case "ParameterExpansion":
      return expanded(parameterValues(part, expander));
    case "CommandExpansion":
      return expanded([expander.substitute(part.script).trim()]);
    case "ProcessSubstitution":
      // The path stands for the script's output, so that running a download through it is seen.
      return [`/dev/fd/${expander.substitute(part.script).replaceAll("/", "")}`];
    case "ArithmeticExpansion":
      expander.evaluate(part);
      return ["0"];
    case "BraceExpansion":
    case "ExtendedGlob":
      expander.evaluate(part);
      return [UNKNOWN];
  }
}

export function readingsOfParts(parts: readonly WordPart[], expander: Expander, quoted: boolean): string[] {
  return combinations(parts.map((part) => readingsOfPart(part, expander, quoted))).map((pieces) => pieces.join(""));
}

function withHome(text: string, home: string): string {
  // Another user's home is judged as this one's.
  return text.replace(/^~[\w.-]*(?=\/|$)/, () => home);
}

/** The word's possible values where the shell does not split it, as in an assignment. */
export function textsOf(word: Word, expander: Expander): string[] {
  const texts = word.parts ? readingsOfParts(word.parts, expander, true) : [word.value];
  return word.text.startsWith("~") ? texts.map((text) => withHome(text, expander.home)) : texts;
}

function bracesIn(word: Word, expander: Expander): string[] | undefined {
  const parts = word.parts ?? [];
  const isPlain = (part: WordPart): boolean => part.type === "BraceExpansion" && !/[$`'"\\]|\d{4}/.test(part.text);
  if (!parts.some(isPlain)) return undefined;
  const choices = parts.map((part) =>
    isPlain(part) ? expandBraces(part.text).map(unquoted) : readingsOfPart(part, expander, false),
  );
  return combinations(choices).map((pieces) => withHome(pieces.join(""), expander.home));
}

/** Each possible reading of a word, as the arguments that it becomes. */
export function fieldsOf(word: Word, expander: Expander): string[][] {
  const braces = bracesIn(word, expander);
  if (braces) return [braces.flatMap((field) => field.split(BREAK))];
  const texts = word.parts ? readingsOfParts(word.parts, expander, false) : [word.value];
  return texts.map((text) => {
    const fields = (word.text.startsWith("~") ? withHome(text, expander.home) : text).split(BREAK);
    return /["']/.test(word.text) && fields.length === 1 ? fields : fields.filter(Boolean);
  });
}
