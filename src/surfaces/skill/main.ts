// Serves one request to a script skill. What follows the NUL on stdout is the result, or the error.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";
import { messageOf } from "../../core/errors.js";
import type { SkillRequest } from "../../extensions/skills.js";

interface Script {
  commands?: { cmd: string; handler(text: string): unknown }[];
  tools?: { function: { name: string }; execute(input: unknown): unknown }[];
}

/** By its syntax, since the "type" in the project's package.json was not chosen with skills in mind. */
async function load(path: string): Promise<Script> {
  const source = readFileSync(path, "utf8");
  if (path.endsWith(".mjs") || /^\s*export\s/m.test(source)) {
    const exported = await import(pathToFileURL(path).href);
    return exported.default ?? exported;
  }
  const module = { exports: {} };
  const scope = {
    module,
    exports: module.exports,
    require: createRequire(path),
    __filename: path,
    __dirname: dirname(path),
  };
  compileFunction(source, Object.keys(scope), { filename: path })(...Object.values(scope));
  return module.exports;
}

async function serve(): Promise<unknown> {
  const request = (await json(process.stdin)) as SkillRequest;
  const script = await load(process.argv[2] as string);
  const { name, description, instructions, commands, tools } = script as Script & Record<string, unknown>;
  switch (request.type) {
    case "describe":
      return { name, description, instructions, commands, tools };
    case "tool":
      return tools?.find((tool) => tool.function.name === request.name)?.execute(request.input);
    case "command":
      return commands?.find(({ cmd }) => cmd === request.name)?.handler(request.text);
  }
}

function finish(code: number, text = ""): void {
  process.stdout.write(`\0${text}`, () => process.exit(code));
}

serve().then(
  (result) => finish(0, typeof result === "string" ? result : JSON.stringify(result)),
  (error) => finish(1, messageOf(error)),
);
