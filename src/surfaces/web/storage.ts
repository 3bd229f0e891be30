const listeners = new Set<(key: string | null) => void>();

addEventListener("storage", ({ key }) => {
  for (const listener of listeners) listener(key);
});

export function recall<Value>(key: string): Value | undefined {
  return JSON.parse(localStorage.getItem(key) ?? "null") ?? undefined;
}

/** False if the storage is full. */
export function keep(key: string, value: unknown): boolean {
  try {
    if (value === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
  } catch {
    // Old views make room for the next write.
    for (const name of Object.keys(localStorage)) if (name.startsWith("view ")) localStorage.removeItem(name);
    return false;
  }
  for (const listener of [...listeners]) listener(key);
  return true;
}

/** Calls back when `key` changes, in this tab or another. */
export function watch(key: string, onChange: () => void): () => void {
  const listener = (changed: string | null): unknown => (changed === key || changed === null) && onChange();
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** Release 46a1278 kept unsent line comments in the browser. They move to their task's message box. */
export function migrateComments(): void {
  for (const key of Object.keys(localStorage).filter((it) => /^comments \d+$/.test(it))) {
    const draftKey = key.replace("comments", "draft");
    const comments = (recall<{ place: string; code: string; text: string }[]>(key) ?? []).filter((it) => it.text);
    const texts = [
      recall<string>(draftKey),
      ...comments.map(({ place, code, text }) => `${place}\n> ${code}\n${text}`),
    ];
    if (keep(draftKey, texts.filter(Boolean).join("\n\n"))) keep(key, undefined);
  }
}
