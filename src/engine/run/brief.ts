import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { AGENT_FACTS } from "../../agents/facts.js";
import { findDefinition } from "../../agents/registry.js";
import { type ProjectDocument, readInstructions, readProjectDocuments } from "../../config/documents.js";
import { type Brief, type BriefSources, composeBrief } from "../../core/brief.js";
import { baseline, type Run, runAt, type Task, workingFolder } from "../../core/task.js";
import { taskFolder } from "../../system/paths.js";
import { changedFiles } from "../../workspace/changes.js";
import type { App } from "../app.js";
import { FACTS, POLICY_SNAPSHOTS } from "../storage.js";
import type { StepContext } from "../worker/step-context.js";

async function changedSoFar(task: Task): Promise<string[]> {
  const { workspace, checkpoint } = task;
  const from = baseline(task);
  if (workspace.kind === "folder" || !from || !checkpoint || task.runs.length === 1) return [];
  return changedFiles(workspace.repository, from, checkpoint.tree);
}

export function documentsFor(app: App, { repo, assignment }: Pick<Task, "repo" | "assignment">): ProjectDocument[] {
  if (assignment) return app.store.collection(POLICY_SNAPSHOTS).get(assignment)?.documents ?? [];
  const memory = Object.entries(app.store.collection(FACTS).get(repo) ?? {});
  const facts = memory.map(([key, value]) => `- ${key}: ${value}`).join("\n");
  return [
    ...readProjectDocuments(repo),
    ...(facts ? [{ name: "Facts that the person asked to have remembered", text: facts }] : []),
  ];
}

/** Baton cannot tell whether an agent with no instruction files of its own looks above the folder that it starts in. */
function folderInstructions(task: Task, { agent }: Run): ProjectDocument[] {
  if (!task.folder || findDefinition(agent)?.instructionFiles) return [];
  return readInstructions(task.workspace.path, workingFolder(task), AGENT_FACTS.instructionFiles);
}

/** Writes the run's brief and stores it exactly as it will be sent. */
export async function briefRun(
  { app, journal }: StepContext,
  number: number,
  given: Pick<BriefSources, "checks" | "conversation" | "sandboxed" | "subjects" | "hiddenCheckout">,
): Promise<Brief> {
  const files = await changedSoFar(journal.task());
  const task = journal.task();
  const run = runAt(task, number);
  const documents = [...documentsFor(app, task), ...folderInstructions(task, run)];
  const context = createHash("sha256").update(JSON.stringify(documents)).digest("hex").slice(0, 16);
  const historyFile = join(taskFolder(app.home, task.id), "history.md");
  const brief = composeBrief({ ...given, task, run, documents, context, changedFiles: files, historyFile });
  if (brief.overflow) {
    mkdirSync(dirname(historyFile), { recursive: true, mode: 0o700 });
    writeFileSync(historyFile, brief.overflow);
  }
  const briefed = { inputs: task.inputs.length, context };
  journal.append({ type: "run.briefed", run: number, continuity: brief.continuity, briefed, brief: brief.text });
  return brief;
}

export function briefAsWritten({ journal }: StepContext, run: number, text: string, resumed: boolean): Brief {
  const [continuity, inputs] = [resumed ? "resumed" : "fresh", journal.task().inputs.length] as const;
  journal.append({ type: "run.briefed", run, continuity, briefed: { inputs, context: "" }, brief: text });
  return { text, continuity, whole: false };
}
