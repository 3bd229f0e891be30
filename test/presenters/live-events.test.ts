import { expect, test } from "vitest";
import {
  MAX_LIVE_EVENTS,
  NO_EVENTS,
  withEarlierPage,
  withLatestPage,
  withPushed,
} from "../../src/surfaces/web/task/live-events.js";

const range = (first, last) => Array.from({ length: last - first + 1 }, (_, at) => first + at);
const events = (first, last) => range(first, last).map((seq) => ({ seq, type: "note.added" }));
const page = (first, last, drafts = []) => ({ events: events(first, last), hasEarlier: first > 1, drafts });
const seqs = (held) => held.events.map(({ seq }) => seq);
const draft = (id) => ({ type: "draft", id, run: 1, text: `${id}` });
const message = (seq) => ({ type: "trace.message", seq, run: 1 });

test("a task that runs for long keeps a bounded number of events, also after Show earlier", () => {
  let held = withPushed(withLatestPage(NO_EVENTS, page(1, 10)), events(11, 5000));
  const first = 5001 - MAX_LIVE_EVENTS;
  expect([seqs(held), held.hasEarlier]).toEqual([range(first, 5000), true]);
  held = withEarlierPage(held, page(first - 300, first - 1), first);
  expect(seqs(withPushed(held, events(5001, 5100)))).toEqual(range(first - 300, 5100));
  expect(withPushed(held, events(5001, 20_000)).events).toHaveLength(2 * MAX_LIVE_EVENTS + 300);
});

test("a reconnect leaves no gap and shows nothing twice, whether the page or the feed comes first", () => {
  const held = withEarlierPage(withLatestPage(NO_EVENTS, page(301, 600)), page(1, 300), 301);
  expect(held.hasEarlier).toBe(false);
  const feedFirst = withLatestPage(withPushed(held, events(601, 1005)), page(701, 1000));
  expect([seqs(feedFirst), feedFirst.hasEarlier]).toEqual([range(1, 1005), false]);
  const pageFirst = withPushed(withLatestPage(held, page(701, 1000)), events(601, 1005));
  expect([seqs(pageFirst), pageFirst.hasEarlier]).toEqual([range(701, 1005), true]);
  expect(withEarlierPage(pageFirst, page(1, 300), 301)).toBe(pageFirst);
});

test("text that is being written shows once, until its message is whole", () => {
  const ids = ({ drafts }) => drafts.map(({ id }) => id);
  const held = withLatestPage(withPushed(NO_EVENTS, [draft(2), draft(3)]), page(1, 10, [draft(1), draft(2)]));
  expect(ids(withPushed(held, [draft(2), draft(4)]))).toEqual([1, 2, 3, 4]);
  expect(ids(withPushed(held, [message(11), draft(5)]))).toEqual([5]);
  expect(ids(withPushed(withLatestPage(NO_EVENTS, page(1, 10, [draft(1)])), [message(9)]))).toEqual([1]);
  expect(ids(withLatestPage(withPushed(NO_EVENTS, [message(11)]), page(1, 10, [draft(1)])))).toEqual([]);
});
