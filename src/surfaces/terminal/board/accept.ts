import { join } from "node:path";
import { Refusal } from "../../../core/errors.js";
import { escapeInvisible, plural } from "../../../core/format.js";
import { landedCommit } from "../../../core/lifecycle.js";
import { type TaskView, whyUnchecked } from "../../../core/view.js";
import { explainError } from "../../../engine/errors.js";
import { renderAccepted } from "../../../features/accept/text.js";
import { invoke } from "../../../features/registry.js";
import { type ChangedFile, filesOf } from "../../../presenters/changed-files.js";
import { progressOf } from "../../../presenters/progress.js";
import { type Paint, paragraphs, plain } from "../../../text/format.js";
import { renderCheck, renderWarnings, titled } from "../../text/task.js";
import { type Choice, Notice, Prompt } from "./dialogs.js";
import type { Interaction } from "./interaction.js";
import { lineCounts, statusMark, visiblePath } from "./review.js";

interface Acceptance {
  task: number;
  leftOut: Set<string>;
  /** The files whose diff the person last saw, if they have looked. */
  seenTree: string | null;
  onAccepted(): void;
}

/** What an accept would put on the branch. */
interface Landing {
  task: TaskView;
  tree: string | null;
  included: ChangedFile[];
  leftOut: ChangedFile[];
  message: string | null;
  /** These are not the files whose diff the person last saw. */
  hasChanged: boolean;
}

/** The message of a part is not the task's own, so only the board keeps it. */
const partMessageKey = (task: number): string => `Message of a part of task ${task}`;

const namesOf = (files: ChangedFile[]): string[] => files.flatMap(({ path, oldPath }) => [path, oldPath]);

/** Git cannot take a file's removal without the folder that replaces it, or the other way round. */
function refuseIfInseparable(included: ChangedFile[], leftOut: ChangedFile[]): void {
  const landing = namesOf(included);
  for (const name of namesOf(leftOut)) {
    const other = landing.find((it) => it.startsWith(`${name}/`) || name.startsWith(`${it}/`));
    if (other)
      throw new Refusal(
        `${visiblePath(name)} and ${visiblePath(other)} replace each other. Leave out both, or neither.`,
      );
  }
}

async function readLanding(
  { context, drafts }: Interaction,
  { task: id, leftOut, seenTree }: Acceptance,
): Promise<Landing> {
  const before = await invoke("open", { task: id }, context);
  // A folder that is not in git has no diff.
  const { diff, tree } = before.tree ? await invoke("diff", { task: id }, context) : { diff: "", tree: null };
  const task = tree === before.tree ? before : await invoke("open", { task: id }, context);
  const files = filesOf(diff);
  const included = files.filter(({ path }) => !leftOut.has(path));
  if (files.length > 0 && included.length === 0)
    throw new Refusal("Every file is left out. Put one back with Space, or close the task with X.");
  const rest = files.filter(({ path }) => leftOut.has(path));
  refuseIfInseparable(included, rest);
  const partMessage = rest.length > 0 ? drafts.get(partMessageKey(id)) : undefined;
  const message = files.length > 0 ? (partMessage ?? task.commitMessage) : null;
  const hasChanged = seenTree !== null && seenTree !== tree;
  return { task, tree, included, leftOut: rest, message, hasChanged };
}

function checksOf({ task, tree, leftOut }: Landing, paint: Paint): string {
  if (tree !== null && task.tree !== tree) return "No check has run on these files.";
  const unchecked = whyUnchecked(task);
  if (task.checks.length === 0) return `Not checked${unchecked ? `: ${unchecked}` : ""}.`;
  const results = task.checks.map((check) => renderCheck({ ...check, output: "" }, paint));
  const remark = leftOut.length > 0 ? ["Those ran with every file. Accept runs them on this part first."] : [];
  return [...results, ...remark].join("\n");
}

function describeLanding(landing: Landing, paint: Paint): string {
  const { task, included, leftOut, message, hasChanged } = landing;
  const { pending, held } = task.comments;
  const files = (some: ChangedFile[]): string =>
    some.map((file) => `${statusMark(file, paint)} ${visiblePath(file.path)}  ${lineCounts(file, paint)}`).join("\n");
  const branch = paint(["bold", "cyan"], plain(task.target ?? "no branch"));
  const commit =
    included.length > 0
      ? `One commit of ${plural(included.length, "file")} goes on ${branch}.`
      : "There is nothing to land, so the task just ends.";
  const warnings = [
    hasChanged && "The files have changed since you looked at the diff.",
    pending + held > 0 && `The agent has not been sent ${plural(pending + held, "comment")}.`,
    leftOut.length > 0 && "The task stays open with the rest.",
    ...progressOf(task),
  ].flatMap((text) => (text ? paint("yellow", `! ${plain(text)}`) : []));
  const opening = task.inPlace ? "It ran in place, so the files stay as they are and no commit is made." : commit;
  return paragraphs(
    [opening, ...warnings, renderWarnings(task, paint)].filter(Boolean).join("\n"),
    titled("Message", message && escapeInvisible(message), paint),
    titled("Checks", checksOf(landing, paint), paint),
    titled(`Left out: ${plural(leftOut.length, "file")}`, files(leftOut), paint),
    titled("Files", files(included), paint),
  );
}

/** It names the tree, the paths and the message that were shown, so nothing else can land. */
async function land({ context, drafts }: Interaction, landing: Landing, acceptance: Acceptance): Promise<string> {
  const { task, tree, included, leftOut, message } = landing;
  const names = new Set(namesOf(included));
  const paths = leftOut.length > 0 ? [...names].map((path) => join(task.workspace, path)) : undefined;
  const input = { task: task.id, tree: tree ?? undefined, message: message ?? undefined, paths };
  const result = await invoke("accept", input, context);
  acceptance.leftOut.clear();
  drafts.delete(partMessageKey(task.id));
  acceptance.onAccepted();
  if (result.part) {
    const { files, commit, branch } = result.part;
    return `Task ${task.id}: accepted ${plural(files.length, "file")} as ${commit.slice(0, 10)} on ${branch}. It keeps the rest. Press u to revert that.`;
  }
  return `Task ${task.id}: ${renderAccepted(result)} Press u to ${landedCommit(result) ? "revert" : "reopen"} it.`;
}

function show(ui: Interaction, notice: Notice, landing: Landing, acceptance: Acceptance): void {
  const { task, tree, message, leftOut } = landing;
  const isWhole = leftOut.length === 0;
  async function setMessage(edited: string): Promise<undefined> {
    if (isWhole) await invoke("message", { task: task.id, message: edited }, ui.context);
    else ui.drafts.set(partMessageKey(task.id), edited);
    show(ui, notice, { ...landing, message: edited }, acceptance);
  }
  async function openPullRequest(): Promise<string> {
    const { pullRequest } = await invoke("pr", { task: task.id, tree, message }, ui.context);
    return `Task ${task.id}: ${pullRequest?.url ?? "its pull request is on its way."}`;
  }
  const choices: (Choice | false)[] = [
    {
      key: "y",
      label: "Accept",
      run: () => void ui.attempt(`Accepting task ${task.id}…`, () => land(ui, landing, acceptance)),
    },
    message !== null && {
      key: "e",
      label: "edit the message",
      isHarmless: true,
      run: () =>
        ui.open(new Prompt(ui, { title: `Commit message of task ${task.id}`, text: message, submit: setMessage })),
    },
    message !== null &&
      isWhole && {
        key: "p",
        label: "open a pull request instead",
        run: () => void ui.attempt(`Pushing task ${task.id}…`, openPullRequest),
      },
  ];
  const offered = choices.filter((it) => it !== false);
  notice.fill(describeLanding(landing, ui.paint), offered);
}

/** Opens at once, and shows what would land as soon as the files have been read. */
export function offerAccept(ui: Interaction, acceptance: Acceptance): void {
  const notice = new Notice(ui, `Accept task ${acceptance.task}`);
  ui.open(notice);
  // Reading starts git, which would hold up the first drawing.
  ui.screen.requestRender();
  setImmediate(async () => {
    try {
      show(ui, notice, await readLanding(ui, acceptance), acceptance);
    } catch (error) {
      notice.fill(ui.paint("red", plain(explainError(ui.context.app.home, error))));
    }
    ui.changed();
  });
}
