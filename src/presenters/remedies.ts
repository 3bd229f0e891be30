/** By a command without its task's number and its message: what does the same where there are buttons. */
const BUTTONS: Record<string, string> = {
  accept: "press Accept",
  "accept --edit": "edit the commit message",
  "accept --force": "press Commit anyway",
  "accept --no-verify": "press Commit without hooks",
  allow: "press Allow once",
  answer: "press Answer and continue",
  close: "press Close",
  diff: "open Changes",
  "diff --run N": "choose that run in Changes",
  "diff --stat": "open Changes",
  open: "open Activity",
  "pr ready": "press Mark as ready",
  reject: "press Refuse",
  reopen: "press Reopen",
  rerun: "send it a message",
  revert: "press Revert",
  "rewind --undo": "press Undo the rewind, in Runs",
  "spec diff": "open Spec",
  "spec edit": "press Edit, in Spec",
  "spec status": "open Spec",
  stop: "press Stop",
  wait: "it shows as working",
};

/** Their other forms have no button, and can be typed in the message box. */
export const TYPED_COMMANDS = ["accept", "post", "pr", "rerun", "rewind", "spec"];

const LEAD_IN = /(\b[Rr]un: |: |\(|, or |, then )/;
const ARGUMENT =
  / (?:--(?:budget|onto|run) [\w/-]+(?:\.[\w/-]+)*|--[a-z][a-z-]*|-- PATH…|diff|draft|edit|merge|ready|status|sync)/;
const COMMAND = new RegExp(
  String.raw`${LEAD_IN.source}baton ([a-z]+) (\d+)((?:${ARGUMENT.source})*)( "[^"\n]*")?(?=[.,)]|\s*$)`,
  "gm",
);

/** What to do in place of one command, if the page offers a way. */
function remedyFor(name: string, words: string, quoted: string): string | undefined {
  const key = name + words.replace(/\d+/, "N");
  if (name === "rerun" && !words && /\w/.test(quoted)) return `send it${quoted}`;
  if (Object.hasOwn(BUTTONS, key)) return BUTTONS[key];
  return TYPED_COMMANDS.includes(name) ? `type /${name}${words}${quoted}` : undefined;
}

/** A message with buttons in place of the commands that it suggests. `task` is the one whose page shows it. */
export function withButtons(message: string, task?: number): string {
  return message
    .replace("Add --check, or run baton init", "To set one, run baton init in a terminal")
    .replace(COMMAND, (whole, leadIn: string, name: string, id: string, words: string, quoted = "") => {
      const remedy = remedyFor(name, words, quoted);
      if (!remedy) return whole;
      const elsewhere = name === "open" ? `open task ${id}` : `go to task ${id} and ${remedy}`;
      const text = Number(id) === task ? remedy : elsewhere;
      if (leadIn === "Run: ") return text.charAt(0).toUpperCase() + text.slice(1);
      return leadIn === "run: " ? text : leadIn + text;
    });
}
