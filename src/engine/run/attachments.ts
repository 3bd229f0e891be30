import { copyFileSync, mkdirSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type { Attachment } from "../../core/agent.js";
import { UsageError } from "../../core/errors.js";
import { imageTypeOf } from "../../core/images.js";
import { statOf } from "../../system/paths.js";

const MAX_BYTES = 20 * 1024 * 1024;

export function inspectAttachment(cwd: string, given: string): Attachment {
  const path = resolve(cwd, given);
  const stats = statOf(path);
  if (!stats?.isFile())
    throw new UsageError(`Can't attach ${given}: ${stats ? "it is not a file" : "there is no such file"}.`);
  if (stats.size > MAX_BYTES) throw new UsageError(`Can't attach ${given}: it is over the limit of 20 MB.`);
  return { name: basename(path), path, imageType: imageTypeOf(path) };
}

/** Copies them, so that every run gets the files as they were when the task was made. */
export function storeAttachments(sources: Attachment[], folder: string, earlier = 0): Attachment[] {
  return sources.map((source, index) => {
    const path = join(folder, `${earlier + index + 1}-${source.name}`);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    copyFileSync(source.path, path);
    return { ...source, path };
  });
}
