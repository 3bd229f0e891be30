export const SPEC_SECTIONS = [
  "Goal",
  "Outcome",
  "Constraints",
  "Non-goals",
  "Context",
  "Assumptions",
  "Questions",
  "Plan",
  "Approvals required",
  "Done when",
];

const bare = (title: string): string => title.toLowerCase().replace(/[^a-z]/g, "");

/** Each known section's lines. A heading may be `## Goal`, `**Goal**` or `Goal:`, in any case. */
function sectionsOf(text: string): Map<string, string[]> {
  const sections = new Map<string, string[]>();
  let lines: string[] = [];
  let inFence = false;
  for (const line of text.split(/\r\n?|\n/)) {
    if (/^\s*(```|~~~)/.test(line)) inFence = !inFence;
    const isHeading = !inFence && /^(#+\s|\*\*[^*]+\*\*:?$|[\w -]+:$)/.test(line.trim());
    const title = isHeading ? SPEC_SECTIONS.find((it) => bare(it) === bare(line)) : undefined;
    if (title || (isHeading && /^\s*##?\s/.test(line))) lines = [];
    else lines.push(line);
    if (title) sections.set(title, lines);
  }
  return sections;
}

export function missingSections(text: string): string[] {
  const sections = sectionsOf(text);
  return SPEC_SECTIONS.filter((title) => !sections.has(title));
}

/** A list item that is one piece of code, perhaps with a word on either side. Code within a sentence is no command. */
const COMMAND_ITEM =
  /^(?:[-*+]|\d+[.)])?\s*(?:\[[ xX]\]\s*)?(?:run:?\s*)?`([^`]+)`(?:\s+(?:passes|succeeds|exits (?:with )?0))?[.;,]?$/i;

/** The commands under "Done when": such list items, and the lines of shell code blocks. */
export function checksIn(text: string): string[] {
  const body = (sectionsOf(text).get("Done when") ?? []).join("\n").replace(/\\\n\s*/g, "");
  const commands: string[] = [];
  let fence: string | undefined;
  for (const line of body.split("\n")) {
    const language = /^\s*(?:```|~~~)\s*(\w*)/.exec(line)?.[1];
    if (language !== undefined) fence = fence === undefined ? language.toLowerCase() : undefined;
    else if (fence === undefined) commands.push(COMMAND_ITEM.exec(line.trim())?.[1] ?? "");
    else if (/^(sh|bash|shell|zsh|)$/.test(fence)) commands.push(line.replace(/^\s*(\$ |#.*)/, ""));
  }
  return [...new Set(commands.map((command) => command.trim()).filter(Boolean))];
}

export const SPEC_INSTRUCTIONS = `Do not do the work yet, and change nothing. Study the repository, then write a spec for the person to approve. Your whole final answer is the spec, in Markdown, with exactly these sections:

${SPEC_SECTIONS.map((title) => `## ${title}`).join("\n")}

Put what only the person can settle under Questions, and risky operations under Approvals required. Under Done when, give each command that must pass as a list item of its own, in backticks and with no other words: Baton will run those as checks.`;
