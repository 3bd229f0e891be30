import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { jsonSchemas } from "../../src/config/schemas.js";
import { CATALOG } from "../../src/features/catalog.js";
import { buildProgram } from "../../src/surfaces/cli/program.js";
import { openApiDocument } from "../../src/surfaces/hub/openapi.js";
import * as library from "../../src/surfaces/library/index.js";
import { SLASH_COMMANDS } from "../../src/surfaces/slash/interpreter.js";
import { ROOT } from "../support/environment.js";
import { writeFiles } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";
import { compareWithPromises, expectPromised, termsOf } from "./promised.js";

test("a required input may become optional, but may not go or be required again", () => {
  const required = ["new .request: string", "new .request is required"];
  const optional = ["new .request: string"];
  const relaxed = "new .request has become optional";
  expect(compareWithPromises(required, optional)).toEqual({ broken: [], unrecorded: [relaxed] });
  expect(compareWithPromises([...required, relaxed], optional)).toEqual({ broken: [], unrecorded: [] });
  expect(compareWithPromises([...required, relaxed], required).broken).toEqual([relaxed]);
  expect(compareWithPromises(required, []).broken).toEqual(required);
});

test("no command, argument, flag or export has gone", () => {
  const program = buildProgram([]);
  const lines = [program, ...program.commands].flatMap((command) =>
    [command.name(), ...command.aliases()].flatMap((name) => [
      name,
      ...command.registeredArguments.map((it, at) => `${name} argument ${at + 1}${it.required ? " is required" : ""}`),
      ...command.options.map(({ flags }) => `${name} ${flags.replace(/<.*>/, "VALUE")}`),
    ]),
  );
  const slashes = SLASH_COMMANDS.map(({ usage }) => `/${usage.split(" ")[0]}`);
  expectPromised("commands", [...lines, ...slashes, ...Object.keys(library).map((it) => `export ${it}`)]);
});

test("no MCP tool has gone, or calls another action", () => {
  expectPromised(
    "mcp",
    CATALOG.flatMap(({ tool, name }) => (tool ? `${tool} calls ${name}` : [])),
  );
});

test("no route or input of the OpenAPI document has changed", async () => {
  const lines = Object.entries((await openApiDocument()).paths).flatMap(([path, { get, post }]) =>
    get
      ? [`GET ${path}`, ...get.parameters.map(({ name }) => `GET ${path} ${name}`)]
      : termsOf(post.requestBody.content["application/json"].schema, `POST ${path} `),
  );
  expectPromised("api", lines);
});

test("every route of the OpenAPI document describes its result, and every reference resolves", async () => {
  const document = await openApiDocument();
  const results = Object.values(document.paths).map(
    ({ get, post }) => (get ?? post).responses[200].content["application/json"].schema,
  );
  expect(results.filter((schema) => Object.keys(schema).length === 0)).toEqual([]);
  const named = JSON.stringify(document).match(/(?<=#\/components\/schemas\/)\w+/g);
  expect(new Set(named)).toEqual(new Set(Object.keys(document.components.schemas)));
  expect(Object.keys(document.components.schemas.TaskView.properties)).toEqual(
    expect.arrayContaining(["spec", "race", "debate", "reviews", "handoff"]),
  );
});

test("no key of a settings file, a manifest or a pack has changed", () => {
  const schemas = Object.entries(jsonSchemas());
  expectPromised(
    "settings",
    schemas.flatMap(([name, schema]) => termsOf(schema, name.split(".")[0])),
  );
});

test("a program that uses the library's types still compiles, and a wrong input does not", () => {
  const folder = scratchFolder();
  const program = `import { connect, type Task } from "${ROOT}/dist/types/surfaces/library/index.js";
    const baton = await connect();
    const task: Task = await baton.call("new", { request: "Fix it", checks: ["true"] });
    const winner: number | null | undefined = task.race?.winner;
    const count: number = (await baton.call("memory", {})).length;
    await baton.call("mode", { task: 1, mode: "ask" as string });
    // @ts-expect-error
    await baton.call("open", { task: "one" });`;
  writeFiles(folder, { "program.mts": program });
  const flags = ["--ignoreConfig", "--noEmit", "--strict", "--module", "nodenext", "--target", "es2023"];
  const { status, stdout } = spawnSync(join(ROOT, "node_modules/.bin/tsc"), [...flags, join(folder, "program.mts")], {
    encoding: "utf8",
  });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
});
