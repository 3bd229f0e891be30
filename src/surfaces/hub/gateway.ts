import * as z from "zod/mini";
import type { Answer, Call, Pushed } from "../../channel/messages.js";
import { Refusal, UsageError } from "../../core/errors.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { number, string } from "../../engine/actions/outputs.js";
import type { App } from "../../engine/app.js";
import { explainError } from "../../engine/errors.js";
import { CATALOG } from "../../features/catalog.js";
import type { ChatState } from "../../features/chat/storage.js";
import { type ActionName, invoke } from "../../features/registry.js";
import { repositoryNamed } from "../../features/repos/registry.js";
import { unpainted } from "../../text/format.js";
import { nameOf, SLASH_COMMANDS, say } from "../slash/interpreter.js";

// What the hub does for a client, over HTTP or the encrypted channel: it answers calls and passes on events.

const PAGE_SIZE = 50;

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
  /** The text is a diff or a spec, and not in Baton's own words. */
  verbatim: z.optional(z.boolean()),
  pick: z.optional(z.object({ title: string, options: z.array(z.object({ label: string, line: string })) })),
});

/** `usage` is its name, then its arguments. */
const slashEntry = z.object({ name: string, usage: string, summary: string });

export type SayInput = z.input<typeof sayInput>;
export type SayResult = z.output<typeof sayOutput>;
export type SlashEntry = z.output<typeof slashEntry>;

const VERBATIM_ACTIONS: string[] = [
  "diff",
  "patch",
  "changes",
  "raw-changes",
  "spec",
  "diff-spec",
] satisfies ActionName[];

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
    output: z.array(slashEntry),
    run: (): SlashEntry[] => SLASH_COMMANDS.map((it) => ({ name: nameOf(it), usage: it.usage, summary: it.summary })),
  },
];

export const statusOf = (error: unknown): 400 | 409 | 500 =>
  error instanceof UsageError ? 400 : error instanceof Refusal ? 409 : 500;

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

const inFlight = new Map<string, Promise<Answer>>();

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

/**
 * Passes on every event past `after`, then new ones as they come, until `signal` aborts. It reads the next page only
 * when `send` has finished with the last, so a slow client costs one page of memory however far it falls behind.
 */
export async function feed(
  { store }: App,
  after: number | undefined,
  send: (page: Pushed[]) => Promise<unknown>,
  signal: AbortSignal,
): Promise<void> {
  let [seq, draft] = [Math.min(after ?? Number.POSITIVE_INFINITY, store.log.lastSeq()), 0];
  function nextPage(): Pushed[] | undefined {
    const events = store.log.readAll(seq, PAGE_SIZE);
    const drafts = events.length < PAGE_SIZE ? store.drafts.readAll(draft) : [];
    [seq, draft] = [events.at(-1)?.seq ?? seq, drafts.at(-1)?.id ?? draft];
    const page = [...events, ...drafts.map((it) => ({ type: "draft" as const, ...it }))];
    return page.length > 0 ? page : undefined;
  }
  // Listening throughout keeps the file watch open between pages.
  const stopListening = store.db.changes.listen(() => undefined);
  try {
    for (;;) await send(await store.db.changes.until(nextPage, signal));
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    stopListening();
  }
}
