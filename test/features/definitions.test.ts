// Mistakes in a definition that the type checker cannot see.
import { expect, test } from "vitest";
import { loadStep } from "../../src/engine/feature.js";
import * as features from "../../src/features/index.js";
import { loadAction } from "../../src/features/registry.js";
import { commandName, formsOf, TYPEABLE_ACTIONS } from "../../src/surfaces/usage.js";

const flows = Object.values(features).flatMap(({ flow }) => flow ?? []);

test("every role has its step, and every flow with a kind of its own says how it goes on", async () => {
  for (const role of flows.flatMap(({ roles = {} }) => Object.keys(roles)))
    expect(await loadStep(features, role)).toBeTypeOf("function");
  expect(flows.filter(({ kind, nextStep }) => kind && !nextStep).map(({ kind }) => kind)).toEqual(["change"]);
});

test("every argument of a command is an input of its action", async () => {
  const unknown = [];
  for (const entry of TYPEABLE_ACTIONS) {
    const { shape } = (await loadAction(entry.name)).input;
    for (const { field } of formsOf(entry).flatMap(({ words }) => words))
      if (field && !(field in shape)) unknown.push(`${entry.name} ${field}`);
  }
  // The command line writes this file itself.
  expect(unknown).toEqual(["export file"]);
});

test("every command has its help in exactly one action", () => {
  const withHelp = TYPEABLE_ACTIONS.filter(({ command }) => command.help).map(commandName);
  // The main form of `serve` runs the hub, and is no action.
  expect([...withHelp, "serve"].sort()).toEqual([...new Set(TYPEABLE_ACTIONS.map(commandName))].sort());
});
