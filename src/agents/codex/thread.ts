import { join } from "node:path";
import { foldersDownTo, type ProjectDocument, readDocument } from "../../config/documents.js";
import { type Job, startFolder } from "../../core/agent.js";
import { quoteInstructions } from "../prompt.js";

/** Of a folder's two instruction files, the first that has any text. */
function instructionsIn(workspace: string, folder: string): ProjectDocument[] {
  for (const name of [join(folder, "AGENTS.override.md"), join(folder, "AGENTS.md")]) {
    const text = readDocument(workspace, name);
    if (text) return [{ name, text }];
  }
  return [];
}

/** A resumed thread forgets its policy, so this is sent every time. */
export function threadSettings(job: Job, hookTrust: object): object {
  const { workspace, model, webSearch, projectTrusted } = job;
  const cwd = startFolder(job);
  const folders = foldersDownTo(workspace, cwd);
  const trust = { trust_level: projectTrusted ? "trusted" : "untrusted" };
  // Codex leaves out an untrusted project's AGENTS.md along with its hooks and servers.
  const documents = projectTrusted ? [] : folders.flatMap((folder) => instructionsIn(workspace, folder));
  return {
    cwd,
    model,
    approvalPolicy: "untrusted",
    approvalsReviewer: "user",
    // Every command and edit asks first, and Baton's sandbox takes the place of Codex's.
    sandbox: "danger-full-access",
    developerInstructions: quoteInstructions(workspace, documents),
    config: {
      ...hookTrust,
      // Left to itself, Codex trusts any folder that it may write in, and records that in the user's settings.
      projects: Object.fromEntries(folders.map((folder) => [join(workspace, folder), trust])),
      // The service searches on its own side, where nothing can ask first.
      ...(!webSearch && { web_search: "disabled" }),
      "features.default_mode_request_user_input": true,
      // A script that waits for the person's answer would otherwise have the model poll it twice a minute, at a price.
      "features.code_mode.default_exec_yield_time_ms": 86_400_000,
      suppress_unstable_features_warning: true,
    },
  };
}
