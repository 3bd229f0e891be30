import { builtinCall } from "./builtin-calls.js";
import { parseChat } from "./chat.js";
import { sendError, sendEvents } from "./sse.js";

const FAILURES = {
  auth: [401, { error: "unauthorized" }],
  server: [500, { error: "llama runner process has terminated" }],
  "no-model": [404, { error: "model 'nonesuch' not found" }],
};

export const capabilitiesOf = (model) =>
  ({ gemma: ["completion"], llama: ["completion", "tools"] })[model] ?? ["completion", "tools", "thinking"];

/** Ollama's own API. */
export const ollama = {
  matches: (pathname) => pathname === "/api/chat",

  refusal({ model, messages = [], tools, think }) {
    const lacked = [tools && "tools", think && "thinking"].find((it) => it && !capabilitiesOf(model).includes(it));
    if (lacked) return { status: 400, body: { error: `"${model}" does not support ${lacked}` } };
    const calls = messages.flatMap((it) => it.tool_calls ?? []);
    const fits =
      model &&
      messages.every(({ content }) => typeof content === "string") &&
      calls.every((it) => typeof it.function.arguments === "object");
    return (
      !fits && { status: 400, body: { error: "json: cannot unmarshal into Go struct field ChatRequest.messages" } }
    );
  },

  parse: parseChat,

  respond(steps, request, response, { cut }) {
    if (steps[0]?.type === "fail") return sendError(response, FAILURES[steps[0].error]);
    const line = (message, more) => ({
      model: request.model,
      created_at: "2026-01-01T00:00:00Z",
      message: { role: "assistant", content: "", ...message },
      done: false,
      ...more,
    });
    const lines = steps.map((step) => {
      if (step.text !== undefined) return line(step.type === "say" ? { content: step.text } : { thinking: step.text });
      const { name, input } = builtinCall(step, request);
      return line({ tool_calls: [{ function: { name, arguments: input } }] });
    });
    // Like the real one, it reads only as much of the prompt as num_ctx allows, and does not say so.
    const prompt_eval_count = Math.min(
      Math.ceil(JSON.stringify(request.body).length / 4),
      request.model === "small"
        ? Math.ceil(JSON.stringify(request.body).length / 6)
        : (request.body.options?.num_ctx ?? 4096),
    );
    const events = [...lines, line({}, { done: true, done_reason: "stop", prompt_eval_count, eval_count: 50 })];
    return sendEvents(response, events, {
      cut,
      last: 1,
      headers: { "content-type": "application/x-ndjson" },
      frame: (it) => `${JSON.stringify(it)}\n`,
    });
  },
};
