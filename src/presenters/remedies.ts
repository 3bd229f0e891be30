/** What does the same as a command, where there are buttons. */
const BUTTONS: Record<string, string> = {
  accept: "press Accept",
  allow: "press Allow once",
  close: "press Close",
  diff: "open Changes",
  open: "open Activity",
  reopen: "press Reopen",
  rerun: "send it a message",
  revert: "press Revert",
  stop: "press Stop",
};

/** A message for the page of `task`, with buttons in place of the commands that it suggests for that task. */
export function withButtons(message: string, task: number): string {
  const command = new RegExp(String.raw`(?<=: )baton (\w+) ${task}(?: "[^"\n]*")?(?=\.? *$|\. )`, "gm");
  return message.replace(command, (whole, name) => (Object.hasOwn(BUTTONS, name) ? (BUTTONS[name] as string) : whole));
}
