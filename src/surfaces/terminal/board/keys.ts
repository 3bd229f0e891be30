import { decodeKittyPrintable, parseKey } from "@earendil-works/pi-tui";
import { columns, type Paint } from "../../../text/format.js";

/** The character that a key types, or else its name, as in `enter`. */
export function nameOf(key: string): string {
  return decodeKittyPrintable(key) ?? (/^\P{Cc}$/u.test(key) ? key : (parseKey(key) ?? ""));
}

const PAGE_LINES = 10;

/** How far each key scrolls text. */
export const SCROLLS = new Map([
  ["J", 3],
  ["K", -3],
  ["pageDown", PAGE_LINES],
  ["pageUp", -PAGE_LINES],
  ["ctrl+d", PAGE_LINES],
  ["ctrl+u", -PAGE_LINES],
]);

/** How far each key moves a selection. */
export const MOVES = new Map([
  ["j", 1],
  ["down", 1],
  ["k", -1],
  ["up", -1],
  ["G", Number.POSITIVE_INFINITY],
  ["end", Number.POSITIVE_INFINITY],
  ["g", Number.NEGATIVE_INFINITY],
  ["home", Number.NEGATIVE_INFINITY],
]);

const HELP = [
  ["Move", "j k  g G", "Down and up; first and last. Arrows too"],
  ["", "l h  d", "Into the files, then the diff, and back; the diff"],
  ["", "J K  z", "Scroll the right pane; give it the whole screen"],
  ["", "Tab  /", "Filter, or show idle chats; search. Esc clears"],
  ["Task", "Enter  x", "What the footer says"],
  ["", "a  X  u", "Accept; close; undo either"],
  ["", "t", "Its activity, or its result"],
  ["", "c  p", "Add a note; choose the next run's agent"],
  ["", "n", "New task"],
  ["Review", "] [  . ,", "Next and previous file; next and previous change"],
  ["", "c", "Comment on the line or file. x sends the comments"],
  ["", "Space", "Leave the file out of accept; dismiss a comment"],
  ["", "v", "Mark the file as viewed"],
  ["", "s", "Only what changed since your last review"],
  ["Try", "!  e", "A shell in the task's folder; your editor"],
  ["", "o  O", "Open the preview; stop it"],
  ["Leave", "q", "Runs go on"],
];

export function helpText(paint: Paint): string {
  return columns(
    HELP.map(([group = "", keys = "", meaning = ""]) => [paint("dim", group), paint("bold", keys), meaning]),
  );
}
