import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ProjectDocument } from "../config/documents.js";
import type { Attachment } from "../core/agent.js";

/** For an agent that is kept from loading the project's instructions itself. */
export function quoteInstructions(workspace: string, documents: ProjectDocument[]): string | undefined {
  const quoted = documents.map(({ name, text }) => `Instructions from ${join(workspace, name)}:\n\n${text}`);
  return quoted.join("\n\n") || undefined;
}

/** Each image's media type, and its content in base64. */
export function imagesIn(attachments: Attachment[]): { type: string; data: string }[] {
  return attachments.flatMap(({ path, imageType: type }) => (type ? { type, data: readFileSync(path, "base64") } : []));
}
