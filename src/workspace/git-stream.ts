import { once } from "node:events";
import { text } from "node:stream/consumers";
import { type Checkout, type GitOptions, gitFailure, startGit } from "./git.js";

/** Git's output as it comes. Throws at the end if git failed, and ends git if the reader stops early. */
export async function* gitChunks(checkout: Checkout, args: string[], options?: GitOptions): AsyncGenerator<Buffer> {
  const child = await startGit(checkout, args, options);
  const ended = Promise.all([once(child, "close"), text(child.stderr)]);
  let isRead = false;
  try {
    yield* child.stdout;
    isRead = true;
  } finally {
    if (!isRead) child.kill();
    await ended;
  }
  const [[code], stderr] = await ended;
  const command = args.filter((word, index) => word !== "-c" && args[index - 1] !== "-c");
  if (code !== 0) throw gitFailure(command, { code, stdout: "", stderr });
}

/** Every line of content has a mark in front, so only a file's header can start like this. */
const NEXT_FILE = "\ndiff --git ";

/** A patch file by file. Each character stands for one byte (latin1), since a patch need not be UTF-8. */
export async function* filePatches(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let [file, rest] = ["", ""];
  for await (const chunk of chunks) {
    rest += chunk.toString("latin1");
    for (let end = rest.indexOf(NEXT_FILE); end !== -1; end = rest.indexOf(NEXT_FILE)) {
      yield file + rest.slice(0, end + 1);
      [file, rest] = ["", rest.slice(end + 1)];
    }
    // Only the last few characters can be the start of the next header, so only they are searched again.
    file += rest.slice(0, -NEXT_FILE.length);
    rest = rest.slice(-NEXT_FILE.length);
  }
  if (file || rest) yield file + rest;
}
