import { Refusal } from "../../core/errors.js";
import { escapeInvisible } from "../../core/format.js";
import type { RequestView, TaskView } from "../../core/view.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { findTaskView } from "../../engine/actions/live.js";
import { invoke } from "../../features/registry.js";
import type { ButtonAction } from "../../features/telegram/storage.js";
import { type Paint, plain, unpainted } from "../../text/format.js";
import type { ActionResult, Reply } from "../slash/command.js";
import { parseSlash, say } from "../slash/interpreter.js";
import { rendererOf } from "../text/reply.js";
import { OWN_COMMANDS } from "./commands.js";
import { fixedWidth, type Outgoing } from "./delivery.js";
import { fromMarkdown } from "./markdown.js";
import type { BotMemory } from "./memory.js";
import { outcomeKey } from "./notifications.js";
import { detailsText } from "./task-text.js";

/** A button for one of these is answered by a change to its own message, or by the next run's. */
const SELF_EVIDENT = ["allow", "reject", "answer", "rerun", "close", "stop"];

interface Heard {
  /** The task that it is about, if that need not be the chat's current one. */
  task?: number;
  attachments?: string[];
  /** The id of the message that it replies to. */
  quoted?: number;
}

/** A reply, with the tasks that it has put in the landing queue. */
export type Answer = Outgoing & { queued?: number[] };

const markdownFile = (name: string, text: string): Outgoing => ({ body: fromMarkdown(text), overflow: { name, text } });

/** What a person's lines and buttons in one chat come to. */
export class Conversation {
  constructor(
    readonly context: ActionContext,
    readonly memory: BotMemory,
    readonly chat: number,
  ) {}

  async hear(line: string, { task, attachments, quoted }: Heard): Promise<Answer> {
    const { context, memory, chat } = this;
    const place = memory.place(chat);
    const before = JSON.stringify(place);
    if (task !== undefined) Object.assign(place, { task, cwd: context.app.store.tasks.get(task).repo });
    const slash = parseSlash(line);
    const own = OWN_COMMANDS.get(slash?.name);
    const shown = slash ? undefined : this.#requestIn(quoted, task);
    const announced = this.#announcedOf(place.task);
    const answer = own
      ? await own(context, place, memory)
      : this.#answer(await say(context, place, line, { attachments, shown, isNotified: true }), place.task, announced);
    // After a slow action, the chat may have moved on.
    if (JSON.stringify(place) !== before) memory.keepPlace(chat, place);
    return answer;
  }

  async press(button: ButtonAction): Promise<Answer> {
    if ("line" in button) return this.hear(button.line, { task: button.task });
    const { action, input, runs } = button;
    if (runs !== undefined && this.context.app.store.tasks.get(input.task).runs.length !== runs)
      throw new Refusal(`Task ${input.task} has run again since that message, so nothing was done.`);
    const announced = this.#announcedOf(input.task);
    const result = await invoke(action, input as never, this.context);
    if (SELF_EVIDENT.includes(action)) return { body: "" };
    const renderer = await rendererOf(action);
    const render = (paint: Paint): string => renderer(result, paint);
    const reply = { action, result, render, text: render(unpainted) } as ActionResult;
    return this.#answer(reply, input.task, announced);
  }

  #answer(reply: Reply, task: number | undefined, announced: (string | undefined)[]): Answer {
    const message = this.#replyMessage(reply, task);
    if (!("action" in reply)) return message;
    if (reply.action === "accept-many")
      return { ...message, queued: reply.result.filter((it) => !it.landed && !it.reason).map((it) => it.task.id) };
    // News of a pull request comes as a notification, with its buttons.
    const outcome = /^pr(-|$)/.test(reply.action) ? this.#outcomeOf(task) : undefined;
    return outcome !== undefined && !announced.includes(outcome) ? { body: "" } : message;
  }

  /** A slash command's reply as a message. `task` is the chat's current one. */
  #replyMessage(reply: Reply, task: number | undefined): Outgoing {
    if ("text" in reply) return { body: reply.text || ("action" in reply ? "Done." : ""), task };
    if ("action" in reply) return { ...this.#resultMessage(reply, task), task };
    const { title, options } = reply.pick;
    return { body: title, buttons: options.map(({ label, line }) => [this.memory.button(label, { line })]) };
  }

  #resultMessage(reply: ActionResult, task: number | undefined): Outgoing {
    switch (reply.action) {
      case "open":
        return detailsText(reply.result);
      case "spec":
        return {
          ...markdownFile("spec.md", escapeInvisible(reply.result.text)),
          heading: `Revision ${reply.result.number}`,
        };
      case "transcript":
        return markdownFile("debate.md", plain(reply.result.markdown));
      case "accept":
      case "accept-many":
        return { body: reply.render(unpainted) };
      case "diff":
      case "changes": {
        const current = this.#viewOf(task);
        const buttons =
          current?.state === "ready" ? [[this.memory.acceptButton(current.id, reply.result.tree)]] : undefined;
        return { ...fixedWidth("change.diff", reply.render(unpainted), "diff"), buttons };
      }
      default:
        return fixedWidth("details.txt", reply.render(unpainted) || "Done.");
    }
  }

  /** What the notifications have said of a task, or are about to. */
  #announcedOf(id: number | undefined): (string | undefined)[] {
    return id === undefined ? [] : [...Object.keys(this.memory.posts(this.chat, id)), this.#outcomeOf(id)];
  }

  #outcomeOf(id: number | undefined): string | undefined {
    const task = this.#viewOf(id);
    return task && outcomeKey(task);
  }

  #viewOf(id: number | undefined): TaskView | undefined {
    return id === undefined ? undefined : findTaskView(this.context, id);
  }

  /** A reply to a request's message is about that request, and must never answer the one that came after it. */
  #requestIn(message: number | undefined, task: number | undefined): RequestView | undefined {
    if (message === undefined || task === undefined) return undefined;
    const posts = Object.entries(this.memory.posts(this.chat, task));
    const [id] = posts.find(([key, post]) => post.message === message && /^r\d/.test(key)) ?? [];
    const requests = findTaskView(this.context, task)?.requests ?? [];
    const request = requests.find((it) => it.id === id);
    if (id && !request && requests.length > 0)
      throw new Refusal(`That request is no longer open, and task ${task} has a newer one. Reply to that.`);
    return request;
  }
}
