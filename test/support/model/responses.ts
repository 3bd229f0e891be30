import { argumentText, builtinCall } from "./builtin-calls.js";
import { sendError, sendEvents } from "./sse.js";

let serial = 0;

const partsOf = (content = []) => (typeof content === "string" ? [{ text: content }] : content);
const textOf = (content) =>
  partsOf(content)
    .flatMap((part) => part.text ?? [])
    .join("\n");
const imagesOf = (content) => partsOf(content).flatMap((part) => part.image_url?.split(",")[1] ?? []);
const errorBody = (type, message, more = {}) => ({ error: { type, message, ...more } });

function flaw({ model, input, store }) {
  if (!model || !Array.isArray(input) || input.length === 0) return "model and input are required";
  const idsOf = (pattern) => input.filter(({ type }) => pattern.test(type)).map((item) => item.call_id);
  const [calls, outputs] = [idsOf(/^(function|custom_tool)_call$/), idsOf(/^(function|custom_tool)_call_output$/)];
  const unanswered = calls.find((id) => !outputs.includes(id));
  if (unanswered) return `No tool output found for function call ${unanswered}.`;
  const unasked = outputs.find((id) => !calls.includes(id));
  if (unasked) return `No tool call found for function call output with call_id ${unasked}.`;
  if (store === false && input.some((it) => it.type === "reasoning" && !it.encrypted_content))
    return "Items are not persisted when store is false.";
  if (store === false && input.some(({ type }) => type === "item_reference"))
    return "Items are not persisted when store is false.";
  return undefined;
}

function codexCall(step) {
  switch (step.type) {
    case "shell":
      // By default Codex comes back after 10 s, which a busy machine can need for one command.
      return { name: "exec_command", input: { cmd: step.command, login: false, yield_time_ms: 30_000 } };
    case "read":
      return { name: "exec_command", input: { cmd: `cat ${step.path}`, login: false } };
    case "write": {
      const lines = step.content.replace(/\n$/, "").replace(/^/gm, "+");
      return { name: "apply_patch", input: `*** Begin Patch\n*** Add File: ${step.path}\n${lines}\n*** End Patch\n` };
    }
    case "ask": {
      const options = step.options.map((label) => ({ label, description: `About ${label}` }));
      return {
        name: "request_user_input",
        input: { questions: [{ id: "choice", header: "Choice", question: step.question, options }] },
      };
    }
    default:
      return step;
  }
}

/** Codex's current models get their tools among the input, and call most of them from JavaScript. */
const isCodeMode = ({ input }) => input.some(({ type }) => type === "additional_tools");
const toolsOf = ({ tools = [], input }) =>
  [...tools, ...input.flatMap((item) => item.tools ?? [])].flatMap((it) => it.tools ?? it);

function inCodeMode({ name, input }) {
  if (name === "request_user_input")
    return {
      name: "request_user_input_async",
      input: {
        questions: input.questions.map(({ question, options }) => ({
          title: question,
          options: options.map(({ label }) => label),
        })),
      },
    };
  const show =
    name === "exec_command"
      ? 'text("Process exited with code " + result.exit_code + "\\nOutput:\\n" + result.output);'
      : "text(result);";
  return { name: "exec", input: `const result = await tools.${name}(${JSON.stringify(input)}); ${show}` };
}

function itemEvents(step, output_index, request) {
  const id = ++serial;
  const frame = (item, empty, deltas = []) => [
    { type: "response.output_item.added", output_index, item: { ...item, ...empty } },
    ...deltas.map((delta) => ({ ...delta, item_id: item.id, output_index })),
    { type: "response.output_item.done", output_index, item: { ...item, status: "completed" } },
  ];
  if (step.type === "say") {
    const item = {
      type: "message",
      id: `msg_${id}`,
      role: "assistant",
      content: [{ type: "output_text", text: step.text, annotations: [] }],
    };
    const deltas = step.text
      .split(/(?<=\s)/)
      .map((delta) => ({ type: "response.output_text.delta", content_index: 0, delta }));
    return frame(item, { content: [] }, deltas);
  }
  if (step.type === "think")
    return frame({ type: "reasoning", id: `rs_${id}`, summary: [], encrypted_content: `signed:${step.text}` });
  const direct = builtinCall(step, request) ?? codexCall(step);
  const { name, input } = isCodeMode(request.body) ? inCodeMode(direct) : direct;
  if (name === "apply_patch" || name === "exec")
    return frame({ type: "custom_tool_call", id: `ctc_${id}`, call_id: `call_${id}`, name, input }, { input: "" });
  const item = { type: "function_call", id: `fc_${id}`, call_id: `call_${id}`, name, arguments: argumentText(input) };
  return frame(item, { arguments: "" });
}

export const FAILURES = {
  auth: () => [401, errorBody("invalid_request_error", "Incorrect API key provided", { code: "invalid_api_key" })],
  "rate-limit": ({ retryAfter = 20 }) => [
    429,
    errorBody("requests", `Rate limit reached. Please try again in ${retryAfter}s.`, { code: "rate_limit_exceeded" }),
  ],
  "usage-limit": ({ resetsAt = Date.now() + 3_600_000 }) => [
    429,
    errorBody("usage_limit_reached", "The usage limit has been reached", { resets_at: Math.floor(resetsAt / 1000) }),
    {
      "x-codex-primary-used-percent": 100,
      "x-codex-primary-window-minutes": 300,
      "x-codex-primary-reset-at": Math.floor(resetsAt / 1000),
    },
  ],
  "no-credit": ({ retryAfter }) => [
    429,
    errorBody("insufficient_quota", "You exceeded your current quota", { code: "insufficient_quota" }),
    retryAfter && { "retry-after": retryAfter },
  ],
  overflow: () => [
    400,
    errorBody("invalid_request_error", "Your input exceeds the context window of this model.", {
      code: "context_length_exceeded",
    }),
  ],
  "no-model": () => [404, errorBody("invalid_request_error", "The model does not exist", { code: "model_not_found" })],
  server: () => [500, errorBody("server_error", "The server had an error")],
};

export const responses = {
  matches: (pathname) => pathname === "/v1/responses",

  refusal(body, { headers }) {
    if (!headers.authorization)
      return { status: 401, body: errorBody("invalid_request_error", "Missing bearer authentication") };
    const message = flaw(body);
    return message && { status: 400, body: errorBody("invalid_request_error", message) };
  },

  parse(body) {
    const isSystem = ({ role }) => role === "system" || role === "developer";
    return {
      model: body.model,
      effort: body.reasoning?.effort,
      system: [body.instructions ?? "", ...body.input.filter(isSystem).map((item) => textOf(item.content))].join("\n"),
      tools: toolsOf(body).map(({ name, type }) => name ?? type),
      messages: body.input
        .filter((item) => (item.role && !isSystem(item)) || item.output !== undefined)
        .map(({ role = "tool", content, output }) => ({
          role,
          text: textOf(content ?? output),
          images: imagesOf(content ?? output),
        })),
    };
  },

  respond(steps, request, response, { cut }) {
    if (steps[0]?.type === "fail") return sendError(response, FAILURES[steps[0].error](steps[0]));
    const head = { id: `resp_${++serial}`, created_at: 1, model: request.model };
    const usage = {
      input_tokens: 1200,
      input_tokens_details: { cached_tokens: 200 },
      output_tokens: 50,
      total_tokens: 1250,
    };
    return sendEvents(
      response,
      [
        { type: "response.created", response: head },
        ...steps.flatMap((step, index) => itemEvents(step, index, request)),
        { type: "response.completed", response: { ...head, usage } },
      ],
      { cut, last: 1 },
    );
  },
};
