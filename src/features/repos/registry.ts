import { basename } from "node:path";
import { Refusal, UsageError } from "../../core/errors.js";
import type { App } from "../../engine/app.js";
import { REPOSITORY_NAMES } from "./storage.js";

export interface NamedRepository {
  name: string;
  path: string;
}

export function namedRepositories({ store }: App): NamedRepository[] {
  const names = store.collection(REPOSITORY_NAMES).entries();
  return names.map(([path, name]) => ({ name, path }));
}

/** By its name or its exact path. */
export function repositoryNamed(app: App, given: string): NamedRepository {
  const all = namedRepositories(app);
  const found = all.find(({ name, path }) => name.toLowerCase() === given.toLowerCase() || path === given);
  if (found) return found;
  const known =
    all.length > 0 ? `These are registered: ${all.map(({ name }) => name).join(", ")}.` : "None is registered.";
  throw new UsageError(`There is no repository "${given}". ${known} To add one: baton repo add PATH`);
}

/** With no name, it keeps the one that it has or is named after its folder. */
export function registerRepository(app: App, path: string, wanted?: string): NamedRepository {
  const { db } = app.store;
  return db.write(() => {
    const present = app.store.collection(REPOSITORY_NAMES).get(path);
    if (present && !wanted) return { name: present, path };
    const others = namedRepositories(app).filter((it) => it.path !== path);
    const holder = (name: string): NamedRepository | undefined =>
      others.find((it) => it.name.toLowerCase() === name.toLowerCase());
    if (wanted && holder(wanted)) throw new Refusal(`"${wanted}" already names ${holder(wanted)?.path}.`);
    const stem = basename(path).replace(/\s+/g, "-");
    let name = wanted ?? stem;
    for (let number = 2; holder(name); number++) name = `${stem}-${number}`;
    app.store.collection(REPOSITORY_NAMES).set(path, name);
    return { name, path };
  });
}
