export function recall<Value>(key: string): Value | undefined {
  return JSON.parse(localStorage.getItem(key) ?? "null") ?? undefined;
}

export function keep(key: string, value: unknown): void {
  try {
    if (value === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
  } catch {
    // The storage is full. Old views make room for the next write.
    for (const name of Object.keys(localStorage)) if (name.startsWith("view ")) localStorage.removeItem(name);
  }
}
