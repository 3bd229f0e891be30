import type { Pushed } from "../../channel/messages.js";
import type { App } from "../../engine/app.js";

const PAGE_SIZE = 50;

/**
 * Passes on every event past `after`, then new ones as they come, until `signal` aborts. It reads the next page only
 * when `send` has finished with the last, so a slow client costs one page of memory however far it falls behind.
 */
export async function feed(
  { store }: App,
  after: number | undefined,
  send: (page: Pushed[]) => Promise<unknown>,
  signal: AbortSignal,
): Promise<void> {
  let [seq, draft] = [Math.min(after ?? Number.POSITIVE_INFINITY, store.log.lastSeq()), 0];
  function nextPage(): Pushed[] | undefined {
    const events = store.log.readAll(seq, PAGE_SIZE);
    const drafts = events.length < PAGE_SIZE ? store.drafts.readAll(draft) : [];
    [seq, draft] = [events.at(-1)?.seq ?? seq, drafts.at(-1)?.id ?? draft];
    return events.length + drafts.length > 0
      ? [...events, ...drafts.map((it) => ({ type: "draft" as const, ...it }))]
      : undefined;
  }
  // Listening throughout keeps the file watch open between pages.
  const stopListening = store.db.changes.listen(() => undefined);
  try {
    for (;;) await send(await store.db.changes.until(nextPage, signal));
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    stopListening();
  }
}
