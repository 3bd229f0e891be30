import type { Pushed } from "../../../channel/messages.js";
import type { LoggedEvent } from "../../../core/events.js";

// A task's latest events, from pages of the log and from the live feed, with none missing or there twice.

export const MAX_LIVE_EVENTS = 1500;

interface Draft {
  id: number;
  run: number;
  text: string;
  /** For one that came with a page: the page's last event. The feed may still bring older ones, which do not end it. */
  after?: number;
}

interface Page {
  events: LoggedEvent[];
  hasEarlier: boolean;
  drafts: Draft[];
}

export interface LiveEvents extends Page {
  /** How many events are kept. Past it the oldest go, to be fetched again if the person asks. */
  limit: number;
}

export const NO_EVENTS: LiveEvents = { events: [], hasEarlier: false, drafts: [], limit: MAX_LIVE_EVENTS };

const lastSeq = ({ events }: Page): number => events.at(-1)?.seq ?? 0;

function isEndedBy(event: LoggedEvent, { run, after = 0 }: Draft): boolean {
  const isEnd = (event.type === "trace.message" && !event.subagent) || event.type === "run.ended";
  return isEnd && event.run === run && event.seq > after;
}

function trimmed(held: LiveEvents): LiveEvents {
  return held.events.length > held.limit ? { ...held, events: held.events.slice(-held.limit), hasEarlier: true } : held;
}

export function withPushed(held: LiveEvents, pushed: Pushed[]): LiveEvents {
  const events = [...held.events];
  let { drafts } = held;
  for (const update of pushed) {
    if (update.type === "draft") {
      if (!drafts.some(({ id }) => id === update.id)) drafts = [...drafts, update];
      continue;
    }
    drafts = drafts.filter((draft) => !isEndedBy(update, draft));
    if (update.seq > lastSeq(held)) events.push(update);
  }
  return trimmed({ ...held, events, drafts });
}

/** After a reconnect, older events stay only if they reach the page. */
export function withLatestPage(held: LiveEvents, page: Page): LiveEvents {
  const start = held.events.findIndex(({ seq }) => seq === page.events[0]?.seq);
  const older = held.events.slice(0, Math.max(start, 0));
  const newer = held.events.filter(({ seq }) => seq > lastSeq(page));
  const stored = page.drafts
    .map((draft) => ({ ...draft, after: lastSeq(page) }))
    .filter((draft) => !newer.some((event) => isEndedBy(event, draft)));
  const pushed = held.drafts.filter(({ id, after }) => after === undefined && !stored.some((it) => it.id === id));
  return trimmed({
    events: [...older, ...page.events, ...newer],
    hasEarlier: older.length > 0 ? held.hasEarlier : page.hasEarlier,
    drafts: [...stored, ...pushed],
    limit: held.limit,
  });
}

/** `page` has the events before `before`. It is left out if that is no longer the first one. */
export function withEarlierPage(held: LiveEvents, page: Page, before: number | undefined): LiveEvents {
  if (held.events[0]?.seq !== before) return held;
  const events = [...page.events, ...held.events];
  return { ...held, events, hasEarlier: page.hasEarlier, limit: events.length + MAX_LIVE_EVENTS };
}
