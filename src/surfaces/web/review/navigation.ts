import type { ChangedFile } from "../../../presenters/changed-files.js";

/** Rounding can leave an element this far from where it was scrolled to. */
const SLACK_PX = 2;

export const anchorOf = ({ path }: ChangedFile): string => `file ${path}`;

/** Keys go on from the file that has the focus, since the last ones cannot be scrolled to the top. */
export function goToFile(element: Element | null | undefined): void {
  element?.querySelector<HTMLElement>(".name")?.focus({ preventScroll: true });
  element?.scrollIntoView();
}

/** An element's distance from where scrolling to it would put it. */
export function offsetOf(element: Element): number {
  const top = element.closest(".pane")?.getBoundingClientRect().top ?? 0;
  return element.getBoundingClientRect().top - top - Number.parseFloat(getComputedStyle(element).scrollMarginTop);
}

const offsetsOf = (selector: string): [HTMLElement, number][] =>
  [...document.querySelectorAll<HTMLElement>(selector)].map((it) => [it, offsetOf(it)]);

const next = (selector: string) => () =>
  offsetsOf(selector)
    .find(([, offset]) => offset > SLACK_PX)?.[0]
    .scrollIntoView();
const previous = (selector: string) => () =>
  offsetsOf(selector)
    .findLast(([, offset]) => offset < -SLACK_PX)?.[0]
    .scrollIntoView();

/** The file with the focus while its start is in view, and else the one at the top. Before the first it is -1. */
export function currentFile(): { files: HTMLElement[]; at: number; isPastItsStart: boolean } {
  const [offsets, height] = [offsetsOf(".review .file"), document.querySelector(".pane")?.clientHeight ?? 0];
  const at = offsets.findLastIndex(
    ([it, offset]) => offset <= SLACK_PX || (offset < height && it.contains(document.activeElement)),
  );
  return { files: offsets.map(([it]) => it), at, isPastItsStart: (offsets[at]?.[1] ?? 0) < -SLACK_PX };
}

function nextFile(): void {
  const { files, at } = currentFile();
  goToFile(files[at + 1]);
}

function previousFile(): void {
  const { files, at, isPastItsStart } = currentFile();
  goToFile(files[isPastItsStart ? at : at - 1]);
}

function toggleViewed(): void {
  const { files, at } = currentFile();
  const file = files[Math.max(at, 0)];
  file?.querySelector<HTMLElement>("[type=checkbox]")?.click();
  goToFile(file);
}

export const REVIEW_KEYS = {
  "]": nextFile,
  "[": previousFile,
  ".": next(".review .change"),
  ",": previous(".review .change"),
  v: toggleViewed,
};
