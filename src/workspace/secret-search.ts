import type { Secret, Secrets } from "../core/secrets.js";

// The texts here are bytes, read as latin1.

export interface SecretMatch extends Secret {
  line: number;
  /** Its line, or the part of a very long one that lies around it. */
  text: string;
}

const AROUND_BYTES = 2000;
/** Node keeps a string of a megabyte or more outside its heap, and frees it late. */
const WINDOW_BYTES = 768 * 1024;
/** Linux allows no longer variable, and a private key is far shorter. */
const LONGEST_SECRET_BYTES = 128 * 1024;

function countLineBreaks(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at !== -1; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

function lineAround(text: string, { index, value }: Secret): string {
  const before = text.slice(Math.max(0, index - AROUND_BYTES), index);
  const [after = ""] = text.slice(index + value.length, index + value.length + AROUND_BYTES).split("\n", 1);
  return before.slice(before.lastIndexOf("\n") + 1) + value + after;
}

export function* secretsInText(text: string, secrets: Secrets, firstLine: number): Generator<SecretMatch> {
  let [line, counted] = [firstLine, 0];
  for (const secret of secrets.find(text)) {
    line += countLineBreaks(text.slice(counted, secret.index));
    counted = secret.index;
    yield { ...secret, line, text: lineAround(text, secret) };
  }
}

/**
 * Searches a window at a time. Each leaves what starts near its end to the next, which sees it whole and with the text
 * in front of it.
 */
export async function* secretsInStream(chunks: AsyncIterable<Buffer>, secrets: Secrets): AsyncGenerator<SecretMatch> {
  const window = Buffer.allocUnsafe(WINDOW_BYTES);
  let [filled, start, line] = [0, 0, 1];

  function* search(text: string, end: number): Generator<SecretMatch> {
    for (const found of secretsInText(text, secrets, line)) if (found.index >= start && found.index < end) yield found;
  }

  for await (const chunk of chunks) {
    for (let taken = 0; taken < chunk.length; ) {
      const copied = chunk.copy(window, filled, taken);
      [taken, filled] = [taken + copied, filled + copied];
      if (filled < WINDOW_BYTES) continue;
      const [text, end] = [window.toString("latin1"), WINDOW_BYTES - LONGEST_SECRET_BYTES];
      yield* search(text, end);
      line += countLineBreaks(text.slice(0, end - AROUND_BYTES));
      filled = window.copy(window, 0, end - AROUND_BYTES);
      start = AROUND_BYTES;
    }
  }
  yield* search(window.toString("latin1", 0, filled), filled);
}
