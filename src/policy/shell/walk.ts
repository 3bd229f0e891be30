import type { AndOr, Assignment, Command, ParsedScript, Redirection, SyntaxNode } from "unbash";
import { parse } from "unbash";
import { type Effect, Scope, type Surroundings } from "./effects.js";
import { invoke } from "./invoke.js";
import { DOWNLOADED, derivedFrom, hasMarks, isKnown, UNKNOWN, WILDCARD, withUnknownsAs } from "./text.js";
import { combinations, type Expander, fieldsOf, MAX_READINGS, readingsOfParts, TooComplex, textsOf } from "./words.js";

const MAX_DEPTH = 12;
const MAX_EFFECTS = 20_000;
const NUMERIC_TEST = /^-(eq|ne|lt|le|gt|ge|v|R)$/;

/** Everything that a shell would run, read or write for this line. Nothing is executed. */
export function effectsOf(line: string, surroundings: Surroundings): Effect[] {
  const scope = new Scope(surroundings);
  try {
    if (hasMarks(line) || line.includes("\0")) scope.effects.push({ type: "hidden", what: "holds control characters" });
    new Walk(scope).script(line);
  } catch (error) {
    if (!(error instanceof TooComplex)) throw error;
    scope.effects.push({ type: "hidden", what: "is too involved to judge" });
  }
  return scope.effects;
}

/** Each method judges a piece of syntax, given its input, and returns what it prints. */
class Walk {
  readonly #scope: Scope;
  readonly #expander: Expander;

  constructor(scope: Scope) {
    this.#scope = scope;
    this.#expander = {
      home: scope.home,
      valuesOf: (name) => scope.valuesOf(name),
      substitute: (script) => scope.apart(() => this.#parsed(script)),
      evaluate: (node) => this.#evaluate(node),
    };
  }

  script(text: string, input?: string): string {
    const scope = this.#scope;
    if (text.includes(DOWNLOADED)) scope.effects.push({ type: "forbidden", what: "runs a download as a script" });
    else if (!isKnown(text)) scope.effects.push({ type: "hidden", what: "runs a script that is made at run time" });
    if (++scope.depth > MAX_DEPTH) throw new TooComplex();
    const output = this.#parsed(parse(withUnknownsAs(text, '"$1"')), input);
    scope.depth--;
    return output;
  }

  #parsed(script: ParsedScript | undefined, input?: string): string {
    if (!script || script.errors?.length) this.#scope.effects.push({ type: "hidden", what: "cannot be parsed" });
    return this.#all(script?.commands ?? [], input);
  }

  #all(nodes: readonly (SyntaxNode | undefined)[], input: string | undefined): string {
    return nodes.flatMap((node) => (node ? this.#node(node, input) : [])).join("\n");
  }

  #node(node: SyntaxNode, input: string | undefined): string {
    const scope = this.#scope;
    scope.entered = undefined;
    if (scope.effects.length > MAX_EFFECTS) throw new TooComplex();
    const conditional = (...nodes: (SyntaxNode | undefined)[]): string => {
      const output = this.#all(nodes, input);
      scope.entered = undefined;
      return output + UNKNOWN;
    };
    switch (node.type) {
      case "Statement":
        return this.#node(node.command, input);
      case "CompoundList":
        return this.#all(node.commands, input);
      case "AndOr":
        return this.#andOr(node, input);
      case "Pipeline":
        return node.commands.reduce((piped, it) => scope.apart(() => this.#node(it, piped)), input) ?? "";
      case "Command":
        return this.#command(node, input);
      case "Redirected":
        return this.#node(node.command, this.#redirect(node.redirects, input));
      case "Subshell":
        return scope.apart(() => this.#node(node.body, input));
      case "BraceGroup":
      case "Coproc":
        return conditional(node.body);
      case "If":
        return conditional(node.clause, node.then, ...node.elif.flatMap((it) => [it.clause, it.then]), node.else);
      case "While":
        // The second round sees what the first has set.
        return conditional(node.clause, node.body, node.clause, node.body);
      case "For":
      case "Select": {
        const values = node.wordlist?.flatMap((word) => fieldsOf(word, this.#expander).flat());
        scope.set(node.name.value, values ?? [UNKNOWN]);
        return conditional(node.body, node.body);
      }
      case "ArithmeticFor":
        this.#evaluate([node.initialize, node.test, node.update]);
        return conditional(node.body, node.body);
      case "Case":
        this.#evaluate([node.word, node.items.map((item) => item.pattern)]);
        return conditional(...node.items.map((item) => item.body));
      case "Function":
        // The body is judged here, before the places from which it is called are known.
        scope.runsCode(`${node.name.value}()`);
        scope.functions.push(node.name.value);
        conditional(node.body);
        scope.functions.pop();
        return "";
      default:
        this.#evaluate(node);
        return "";
    }
  }

  /** After `cd x &&` the folder is certain. Anywhere else the `cd` may have failed. */
  #andOr({ commands, operators }: AndOr, input: string | undefined): string {
    const scope = this.#scope;
    const possible = new Set(scope.folders);
    const outputs = commands.map((command, index) => {
      const output = this.#node(command, input);
      for (const folder of scope.folders) possible.add(folder);
      const isCertain = operators[index] === "&&" && operators[index - 1] !== "||";
      scope.folders = isCertain ? (scope.entered ?? scope.folders) : [...possible];
      return output;
    });
    scope.entered = undefined;
    return outputs.join("\n") + UNKNOWN;
  }

  #command({ name, prefix, args, redirects }: Command, piped: string | undefined): string {
    const scope = this.#scope;
    const words = [...(name ? [name] : []), ...args].map((word) =>
      word.type === "Word"
        ? fieldsOf(word, this.#expander)
        : this.#valuesOf(word).map((value) => [`${word.name}=${value}`]),
    );
    for (const assignment of prefix.filter((it) => it.type === "Assignment")) {
      const values = this.#valuesOf(assignment);
      scope.set(assignment.name, values);
      if (name) scope.export(`${assignment.name}=${values[0]}`);
    }
    const input = this.#redirect(redirects, piped);
    const judges = { script: (text: string, stdin?: string) => this.script(text, stdin), effectsOf };
    const outputs = combinations(words).map((reading) => invoke(reading.flat(), input, scope, judges));
    if (scope.folders.length > MAX_READINGS) throw new TooComplex();
    return outputs.length === 1 ? (outputs[0] as string) : derivedFrom(outputs.join(""));
  }

  #valuesOf({ value, index, append }: Assignment): string[] {
    if (index) this.#scope.runsCode(index.text);
    this.#evaluate(index ?? {});
    const words = value.type === "Word" ? [value] : value.elements;
    const values = words.flatMap((word) => textsOf(word, this.#expander));
    return value.type === "Word" && !append ? values : [...values, UNKNOWN];
  }

  /** Returns the command's input once they have been applied. */
  #redirect(redirects: readonly Redirection[], piped: string | undefined): string | undefined {
    let input = piped;
    for (const redirect of redirects) {
      if (redirect.type === "HereDoc") {
        const { parts, text } = redirect.body;
        input = parts ? readingsOfParts(parts, this.#expander, true).join("\n") : text;
        continue;
      }
      const targets = redirect.target ? fieldsOf(redirect.target, this.#expander).flat() : [];
      if (redirect.type === "HereString") {
        input = targets.join(" ").replaceAll(WILDCARD, "");
        continue;
      }
      const files = redirect.operator.endsWith("&") ? targets.filter((it) => !/^(\d+-?|-)$/.test(it)) : targets;
      if (redirect.operator.startsWith("<")) {
        this.#scope.touch("read", files);
        input = derivedFrom(files.join(""));
      }
      if (redirect.operator.includes(">")) this.#scope.touch("write", files);
    }
    return input;
  }

  /** Finds the substitutions in any other syntax. Bash evaluates names in arithmetic, and that can run commands. */
  #evaluate(value: unknown): void {
    if (typeof value !== "object" || value === null) return;
    const node = value as SyntaxNode;
    if (node.type === "Script") {
      this.#expander.substitute(node);
      return;
    }
    if (evaluatesNames(node)) this.#scope.runsCode("((…))");
    // Some fields are computed on demand, and only the JSON form has them all.
    const fields = "toJSON" in node && typeof node.toJSON === "function" ? node.toJSON() : node;
    for (const field of Object.values(fields)) this.#evaluate(field);
  }
}

function evaluatesNames(node: SyntaxNode): boolean {
  const isNumber = ({ text }: { text: string }): boolean => /^"?(-?\d+|\$[?#]|[@*])"?$/.test(text);
  switch (node.type) {
    case "ArithmeticWord":
      return !isNumber({ text: node.value });
    case "ArithmeticCommandExpansion":
    case "Transform":
      return true;
    case "Slice":
      return !isNumber(node.offset) || (node.length !== undefined && !isNumber(node.length));
    case "ParameterExpansion":
      return node.prefix === "!" || (node.index !== undefined && !isNumber(node.index));
    case "TestUnary":
      return NUMERIC_TEST.test(node.operator);
    case "TestBinary":
      return NUMERIC_TEST.test(node.operator) && !(isNumber(node.left) && isNumber(node.right));
    default:
      return false;
  }
}
