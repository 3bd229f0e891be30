import { useEffect, useState } from "preact/hooks";
import type { TaskView } from "../../../core/view.js";
import type { ChangedFile } from "../../../presenters/changed-files.js";
import { act, useQuery, useStatus } from "../hub.js";

type FileVersion = Pick<ChangedFile, "path" | "version">;

export const markOf = ({ path, version }: FileVersion): string => `${version} ${path}`;

interface Progress {
  isLoaded: boolean;
  /** The run after which the person last reviewed the change, if it has changed since. */
  since?: number;
  isViewed(file: FileVersion): boolean;
  markViewed(file: FileVersion, isViewed: boolean): Promise<void>;
}

/** How far the person has got with a task's change, on any of their devices. */
export function useProgress({ id: task, runs }: TaskView, shownTree: string | null | undefined): Progress {
  const endedRuns = runs.filter(({ outcome }) => outcome).length;
  const [saves, setSaves] = useState(0);
  const { data, error } = useQuery("review-progress", { task }, { staleOnReturn: true, version: saves + endedRuns });
  const stored = new Set(data?.viewed.map(markOf));
  // A press shows at once, and counts until the stored marks agree with it.
  const [pressed, setPressed] = useState<[mark: string, isViewed: boolean][]>([]);
  useEffect(
    () => setPressed((all) => all.filter(([mark, isOn]) => stored.has(mark) !== isOn)),
    [JSON.stringify(data), saves],
  );

  const isOnline = useStatus() === "online";
  useEffect(() => {
    // A tab that was left open has reviewed nothing. A call that is lost only makes the next "since" show more.
    const record = (): unknown => document.hasFocus() && act("mark-reviewed", { task }).catch(() => undefined);
    if (!shownTree || !isOnline) return undefined;
    record();
    addEventListener("focus", record);
    return () => removeEventListener("focus", record);
  }, [shownTree, endedRuns, isOnline]);

  async function markViewed(file: FileVersion, viewed: boolean): Promise<void> {
    const others = (all: typeof pressed): typeof pressed => all.filter(([mark]) => mark !== markOf(file));
    setPressed((all) => [...others(all), [markOf(file), viewed]]);
    await act("mark-viewed", { task, path: file.path, version: file.version, viewed }).catch((failure) => {
      setPressed(others);
      throw failure;
    });
    setSaves((count) => count + 1);
  }
  return {
    isLoaded: data !== undefined || error !== undefined,
    since: data?.since ?? undefined,
    isViewed: (file) => pressed.find(([mark]) => mark === markOf(file))?.[1] ?? stored.has(markOf(file)),
    markViewed,
  };
}
