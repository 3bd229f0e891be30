import * as z from "zod/mini";
import type { Answer, Call, SayResult, SlashEntry } from "../../channel/messages.js";
import { Refusal, UsageError } from "../../core/errors.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { number, string } from "../../engine/actions/outputs.js";
import { explainError } from "../../engine/errors.js";
import { CATALOG } from "../../features/catalog.js";
import type { ChatState } from "../../features/chat/storage.js";
import { type ActionName, invoke } from "../../features/registry.js";
import { repositoryNamed } from "../../features/repos/registry.js";
import { unpainted } from "../../text/format.js";
import { nameOf, SLASH_COMMANDS, say } from "../slash/interpreter.js";

export const SERVED = CATALOG.filter(({ needsOwnProcess }) => !needsOwnProcess);

const sayInput = z.object({
  text: z.string(),
  task: z.optional(z.int()),
  choices: z._default(z.partialRecord(z.enum(["agent", "model", "effort", "mode"]), z.nullish(z.string())), {}),
  attachments: z._default(z.array(z.string()), []),
});

const sayOutput = z.object({
  task: z.optional(number),
  repo: string,
  choices: z.record(string, z.nullish(string)),
  text: z.optional(string),
  verbatim: z.optional(z.boolean()),
  pick: z.optional(z.object({ title: string, options: z.array(z.object({ label: string, line: string })) })),
});

export const statusOf = (error: unknown): 400 | 409 | 500 =>
  error instanceof UsageError ? 400 : error instanceof Refusal ? 409 : 500;

const VERBATIM_ACTIONS: string[] = [
  "diff",
  "patch",
  "changes",
  "raw-changes",
  "spec",
  "diff-spec",
] satisfies ActionName[];

const inFlight = new Map<string, Promise<Answer>>();

async function sayOnce(context: ActionContext, input: unknown): Promise<SayResult> {
  const { data } = sayInput.safeParse(input);
  if (!data) throw new UsageError("say takes text, and optionally task, choices and attachments.");
  const cwd = data.task ? context.app.store.tasks.get(data.task).repo : context.cwd;
  const place = { cwd, task: data.task, choices: data.choices } as ChatState;
  const reply = await say(context, place, data.text, { attachments: data.attachments });
  const shown = "pick" in reply ? reply : { text: "text" in reply ? reply.text : reply.render(unpainted) };
  const verbatim = ("action" in reply && VERBATIM_ACTIONS.includes(reply.action)) || undefined;
  return { task: place.task, repo: place.cwd, choices: place.choices, verbatim, ...shown };
}

/** What the hub serves beside the actions. Slash commands belong to the surfaces, so no feature can. */
export const SLASH_CALLS = [
  {
    name: "say",
    summary: "Send text or a slash command, as the chat does",
    input: sayInput,
    output: sayOutput,
    run: sayOnce,
  },
  {
    name: "slash-commands",
    summary: "List the slash commands",
    input: z.object({}),
    output: z.array(z.object({ name: string, usage: string, summary: string })),
    run: (): SlashEntry[] => SLASH_COMMANDS.map((it) => ({ name: nameOf(it), usage: it.usage, summary: it.summary })),
  },
];

async function perform(hub: ActionContext, { name, input, repo, deadline = Infinity }: Call): Promise<Answer> {
  try {
    if (Date.now() > deadline) throw new Refusal("That reached the computer too late, so it was not done.");
    const served = SERVED.find((it) => it.name === name);
    const slashCall = SLASH_CALLS.find((it) => it.name === name);
    if (!slashCall && !served) return { status: 404, error: `There is no action "${name}".` };
    if (!repo && served?.needsRepository) throw new UsageError("Name a registered repository with repo.");
    const context = repo ? { ...hub, cwd: repositoryNamed(hub.app, repo).path } : hub;
    const result = await (slashCall
      ? slashCall.run(context, input)
      : invoke(name as ActionName, input as never, context));
    return { status: 200, result };
  } catch (error) {
    return { status: statusOf(error), error: explainError(hub.app.home, error) };
  }
}

/** Serves one call from a browser, a script or a phone. */
export async function answerCall(context: ActionContext, call: Call): Promise<Answer> {
  if (!call.id) return perform(context, call);
  const { calls } = context.app.store;
  const key = `${context.actor.name} ${call.name} ${call.id}`;
  const running = inFlight.get(key);
  if (running) return running;
  const earlier = calls.begin(key);
  if (earlier) return JSON.parse(earlier);
  if (earlier === null)
    return {
      status: 409,
      error: "The hub restarted during this request, so it may or may not have happened. It was not repeated.",
    };
  const answering = perform(context, call).then((answer) => {
    calls.finish(key, JSON.stringify(answer));
    return answer;
  });
  inFlight.set(key, answering);
  return answering.finally(() => inFlight.delete(key));
}
