const PLACEHOLDER = /(\\?)\$(?:ARGUMENTS\[(\d+)\]|(\d+)(?![\w]|[.,]\d)|([A-Za-z_]\w*))/g;
const INLINE_COMMAND = /(?<=^|\s)!(`[^`\n]+`)/g;
const WORD = /["“]([^"”]*)["”](?=\s|$)|'([^']*)'(?=\s|$)|\S+/g;

/** Puts a person's arguments into a command's prompt. `names` are the arguments that its front matter declares. */
export function fillTemplate(template: string, typed: string, names: string[] = []): string {
  const words = [...typed.matchAll(WORD)].map(([word, double, single]) => double ?? single ?? word);
  // Claude Code counts from $0, but many files were written for tools that count from $1.
  const first = /\$0\b/.test(template) ? 0 : 1;
  function argumentFor(index?: string, position?: string, name = ""): string | undefined {
    if (index) return words[Number(index)] ?? "";
    // A number with no argument for it may be a price, or part of an awk program.
    if (position) return words[Number(position) - first];
    if (names.includes(name)) return words[names.indexOf(name)] ?? "";
    return name === "ARGUMENTS" ? typed : undefined;
  }
  let isUsed = false;
  const filled = template
    // Run here, it would escape the gate. So the agent is asked to run it.
    .replace(INLINE_COMMAND, "(run $1 to see this)")
    .replace(PLACEHOLDER, (written, escaped, index, position, name) => {
      const value = argumentFor(index, position, name);
      if (value === undefined) return written;
      if (escaped) return written.slice(1);
      isUsed = true;
      return value;
    });
  return isUsed || !typed ? filled : `${filled}\n\nARGUMENTS: ${typed}`;
}
