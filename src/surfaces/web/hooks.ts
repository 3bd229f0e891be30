import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { MISPRESS_MS } from "../../presenters/next-actions.js";
import { keep, recall, watch } from "./storage.js";

/** State that survives a reload, and is the same in every tab. */
export function useKept<Value>(key: string, initial: Value): [Value, (value: Value) => void] {
  const stored = (): Value => recall(key) ?? initial;
  const [state, setState] = useState(() => ({ key, value: stored() }));
  useEffect(() => watch(key, () => setState({ key, value: stored() })), [key]);
  return [
    state.key === key ? state.value : stored(),
    (value) => {
      keep(key, value);
      setState({ key, value });
    },
  ];
}

/** Whether `version` has been on the screen for long enough that a press is meant for it. */
export function useIsSeen(version: string): boolean {
  const [seen, setSeen] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setSeen(version), MISPRESS_MS);
    return () => clearTimeout(timer);
  }, [version]);
  return seen === version;
}

/** What loads only once something needs it, such as a module. One that fails is tried again when `version` differs. */
export function useLoaded<Value>(load: () => Promise<Value>, version?: unknown): Value | undefined {
  const [value, setValue] = useState<Value>();
  useEffect(() => void load().then(setValue, () => undefined), [version]);
  return value;
}

/** Single keys, while the person is not typing. None of them may decide anything. */
export function useKeys(keys: Record<string, (() => unknown) | undefined>): void {
  // At once, so that a key acts on what is on the screen.
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent): void {
      const isTaken = (event.target as Element).closest("input:not([type=checkbox]),textarea,select");
      const action = Object.hasOwn(keys, event.key) && keys[event.key];
      // Many keyboards have the brackets only with Option or AltGr, which Windows reports as Ctrl+Alt.
      const isTyped = event.altKey && /^[[\]]$/.test(event.key);
      if (
        !action ||
        isTaken ||
        event.metaKey ||
        ((event.ctrlKey || event.altKey) && !isTyped) ||
        (event.repeat && !/^[jk.,[\]]$/i.test(event.key))
      )
        return;
      event.preventDefault();
      action();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
}
