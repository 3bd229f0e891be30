import { UsageError } from "../../../core/errors.js";
import type { TaskView } from "../../../core/view.js";
import { SPEC_SECTIONS } from "../../../features/specs/document.js";
import { renderDiff } from "../../text/diff.js";
import { renderSpecStatus } from "../../text/policy.js";
import { renderStatus } from "../../text/task.js";
import { exact } from "../../text/text.js";
import type { CliCommand } from "../command.js";
import { numberArgument, type Session, textArgument } from "../session.js";
import { reportStart, WAIT_OPTION } from "./start.js";

const VERBS = "show, status, diff, draft, clarify, edit, approve or clear";

async function edit(session: Session, task: unknown, given: string | undefined): Promise<TaskView> {
  if (given !== undefined) return session.invoke("edit-spec", { task, text: await textArgument(given) });
  const { revision } = await session.invoke("spec-status", { task });
  const { text } = revision
    ? await session.invoke("spec", { task })
    : { text: SPEC_SECTIONS.map((it) => `## ${it}\n`).join("\n") };
  const { editText } = await import("../editor.js");
  return editText(session, text, (edited) =>
    session.invoke("edit-spec", { task, text: edited, basedOn: revision ?? 0 }),
  );
}

export const specCommand: CliCommand = {
  usage: "spec <id> [verb] [text]",
  summary: `A task's spec: ${VERBS}`,
  example: 'baton spec 4 clarify "only the HTTP client"',
  options: [
    ["--revision <n>", "the revision to show, compare or approve; the latest by default"],
    ["--from <n>", "the revision to compare it with"],
    WAIT_OPTION,
  ],
  async run(session, [id, verb = "show", text], options) {
    const [task, revision, from] = [id, options.revision, options.from].map(numberArgument);
    switch (verb) {
      case "show":
        return void session.show(await session.invoke("spec", { task, revision }), (it) => exact(it.text.trimEnd()));
      case "status":
        return void session.show(await session.invoke("spec-status", { task }), renderSpecStatus);
      case "diff":
        return void session.show(await session.invoke("diff-spec", { task, revision, from }), (it, paint) =>
          renderDiff(it.diff, paint),
        );
      case "draft":
      case "clarify": {
        const message = (await textArgument(text)) ?? (verb === "clarify" ? "" : undefined);
        return reportStart(session, await session.invoke("draft-spec", { task, message }), options);
      }
      case "edit":
        return void session.show(await edit(session, task, text), renderStatus);
      case "approve":
        return reportStart(session, await session.invoke("approve-spec", { task, revision }), options);
      case "clear":
        return void session.show(await session.invoke("clear-spec", { task }), () => "The spec is cleared.");
      default:
        throw new UsageError(`After the task's number comes ${VERBS}.`);
    }
  },
};
