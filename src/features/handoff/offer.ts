import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import { Refusal, UsageError } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { type RequestDetail, titleOf } from "../../core/task.js";
import { type ActionContext, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { currentConfiguration } from "../../engine/actions/current-project.js";
import { checks, choices, flag, optionalText, textList } from "../../engine/actions/fields.js";
import { strings, taskWith } from "../../engine/actions/outputs.js";
import { currentView } from "../../engine/actions/task-queries.js";
import type { App } from "../../engine/app.js";
import { indent, paragraphs, plain } from "../../text/format.js";
import { describeHead, findRepository } from "../../workspace/repository.js";
import { findConversation } from "../adopt/actions.js";
import { remoteChannels } from "../hub/autostart.js";
import { prepareTask } from "../tasks/create.js";
import { type Bundle, DESK, describeBundle } from "./flow.js";

type RequestOpened = Extract<TaskEvent, { type: "request.opened" }>;

export function openRequest({ store }: App, summary: string, detail: RequestDetail): RequestOpened {
  return { type: "request.opened", request: { id: store.tasks.newRequestId(), run: 0, summary, ...detail } };
}

/** Records a bundle, and asks the person whether Baton is to take it over. */
export function offerEvents(app: App, worker: string, bundle: Bundle): TaskEvent[] {
  return [
    { type: "handoff.changed", change: { bundle } },
    openRequest(app, `Take over from ${worker}: ${titleOf(bundle.spec)}`, { kind: "handoff", about: "offer" }),
  ];
}

async function uncommittedFiles({ cwd }: ActionContext): Promise<string[]> {
  const repository = await findRepository(cwd);
  return repository ? (await describeHead(repository)).uncommitted : [];
}

export const offerHandoff = defineAction({
  name: "offer-handoff",
  summary: "Offer the work here to your phone or Telegram",
  input: z.object({
    work: optionalText,
    done: flag("--done <item>", "something that is finished (repeatable)", textList),
    remaining: flag("--remaining <item>", "something that is still to do (repeatable)", textList),
    questions: flag("--question <item>", "something that is undecided (repeatable)", textList),
    risks: flag("--risk <item>", "something to be careful of (repeatable)", textList),
    conversation: flag("--conversation <id>", "carry on in one that `baton adopt` lists, or in the last", optionalText),
    checks,
    ...choices,
  }),
  output: taskWith({ offeredOn: strings }),
  access: LOCAL_ONLY,
  command: { usage: ["handoff <work|->", "handoff [work|-] --conversation"] },
  needsRepository: true,
  async run({ work, done, remaining, questions, risks, conversation: wanted, ...options }, context) {
    const { app, cwd, configFile } = context;
    const { db, tasks } = app.store;
    if (context.worktreeCwd)
      throw new Refusal("This is a task's worktree, and a phone or Telegram can reach that task already.");
    const found = wanted === undefined ? undefined : await findConversation(context, wanted);
    const spec = work ?? found?.title ?? "";
    // Otherwise a guess at a subcommand, such as "show", or a task's number would be offered as work.
    if (!found && /^([a-z-]*|#?\d+)$/i.test(spec) && done.length + remaining.length === 0)
      throw new UsageError('Say what the work is: baton handoff "Add a cache" --done "…" --remaining "…"');
    if (found && options.agent) throw new UsageError("A conversation keeps its agent. Leave out --agent.");

    const { root, settings } = await currentConfiguration(context);
    const [worker, conversation] = [found?.agent ?? DESK, found && { agent: found.agent, id: found.id }];
    const files = await uncommittedFiles(context);
    const bundle: Bundle = { version: 1, repository: root, spec, done, remaining, questions, risks, files };
    if (conversation) bundle.conversation = conversation;
    const create = await prepareTask(context, {
      ...options,
      agent: found?.agent ?? options.agent,
      text: spec,
      cwd,
      configFile,
      inPlace: true,
      startsIdle: true,
      // The person may open it again at the desk, so Baton carries on in a copy.
      inherited: conversation && { ...conversation, fork: true },
      events: () => [
        { type: "handoff.changed", change: { worker, status: "completed" } },
        ...offerEvents(app, worker, bundle),
      ],
    });
    const { id } = db.write(() => {
      const onOffer = tasks.inStates(["needs_you"]).filter(({ handoff }) => handoff && !handoff.taken);
      const same = onOffer.find(({ handoff }) => isDeepStrictEqual(handoff?.bundle, bundle));
      if (same) context.warn(`This work is already on offer as task ${same.id}, which stays as it is.`);
      return same ?? create().task;
    });
    return { ...currentView(context, id), offeredOn: remoteChannels(app, settings) };
  },
  text: ({ id, handoff, offeredOn, mode, warnings }, paint) =>
    paragraphs(
      offeredOn.length > 0
        ? `Task ${id} is on offer, and goes to ${offeredOn.join(" and ")}.`
        : `Task ${id} is on offer, but only on this computer. To get it elsewhere: baton pair, or baton telegram setup`,
      handoff?.bundle && indent(plain(describeBundle(handoff.bundle))),
      warnings.map((warning) => paint("yellow", `! ${plain(warning)}`)).join("\n"),
      `Once you accept, Baton carries on in this folder, in ${mode} mode. To withdraw it: baton reject ${id}`,
    ),
});
