import type { z } from "zod/mini";
import type { Action, ActionContext } from "../engine/actions/action.js";
import { perform } from "../engine/actions/perform.js";
import type { Features } from "../engine/feature.js";
import { CATALOG, type CatalogEntry } from "./catalog.js";
import * as features from "./index.js";

type ModulesOf<Feature> = Feature extends { actions: readonly (() => Promise<infer _>)[] }
  ? Awaited<ReturnType<Feature["actions"][number]>>
  : never;
type ExportsOf<Module> = Module extends object ? Module[keyof Module] : never;
type AnyAction = Extract<
  ExportsOf<ModulesOf<ExportsOf<typeof features>>>,
  { name: string; access: unknown; output: z.ZodMiniType; input: z.ZodMiniType }
>;
type Actions = { [Each in AnyAction as Each["name"]]: Each };

export type ActionName = keyof Actions;
export type ResultOf<Name extends ActionName> = z.output<Actions[Name]["output"]>;
/** The fields are named but not typed, because they are validated here and nowhere before. */
export type InputOf<Name extends ActionName> = { [Field in keyof z.input<Actions[Name]["input"]>]: unknown };

export async function loadAction(name: ActionName): Promise<Action> {
  const { feature, module, exported } = (CATALOG.find((it) => it.name === name) as CatalogEntry).source;
  const exports = await (features as Features)[feature]?.actions?.[module]?.();
  return (exports as Record<string, Action>)[exported] as Action;
}

export async function invoke<Name extends ActionName>(
  name: Name,
  input: InputOf<Name>,
  context: ActionContext,
): Promise<ResultOf<Name>> {
  return perform(await loadAction(name), input, context) as Promise<ResultOf<Name>>;
}
