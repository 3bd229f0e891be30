import { createHash } from "node:crypto";
import { isAbsolute, join } from "node:path";
import { argumentText, builtinCall } from "./builtin-calls.js";
import { sendError, sendEvents } from "./sse.js";

let serial = 0;

const blocksOf = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : content);
const textOf = (blocks) => blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
const imagesOf = (blocks) => blocks.flatMap((block) => (block.type === "image" ? block.source.data : []));
const idsOf = (message, type, field) =>
  (message ? blocksOf(message) : []).flatMap((it) => (it.type === type ? it[field] : []));
const errorBody = (type, message) => ({ type: "error", error: { type, message } });

/** The service joins neighbouring messages of one role before it checks them. */
function turnsOf(messages) {
  const turns = [];
  for (const message of messages.filter(({ role }) => role !== "system")) {
    if (turns.at(-1)?.role === message.role) turns.at(-1).content.push(...blocksOf(message));
    else turns.push({ role: message.role, content: [...blocksOf(message)] });
  }
  return turns;
}

/** What a thinking block of the newest models is bound to. */
const prefixOf = ({ system, tools }, turns) =>
  createHash("sha256")
    .update(JSON.stringify([system, tools, turns]))
    .digest("hex");

function flaw(body) {
  if (!body.model || !(body.max_tokens > 0)) return "model and max_tokens are required";
  const turns = turnsOf(body.messages ?? []);
  if (turns[0]?.role !== "user") return "messages: the first message must use the user role";
  const badTool = body.tools?.find(({ name }) => !/^[\w-]{1,128}$/.test(name));
  if (badTool) return `tools: ${badTool.name} is not a valid name`;
  for (const [index, turn] of turns.entries()) {
    if (turn.content.length === 0) return `messages.${index}: content must not be empty`;
    if (turn.content.some((it) => it.type === "text" && !it.text.trim()))
      return `messages.${index}: text must not be blank`;
    if (
      turn.content.some(
        (it) => it.type === "thinking" && it.signature.replace(/ after .*/, "") !== `signed:${it.thinking}`,
      )
    )
      return `messages.${index}: thinking needs a signature`;
    const isUnbound = (it) =>
      it.type === "thinking" &&
      / after /.test(it.signature) &&
      !it.signature.endsWith(prefixOf(body, turns.slice(0, index)));
    if (turn.content.some(isUnbound) && body.thinking?.block_binding?.prefix_mismatch_behavior !== "drop_block")
      return `messages.${index}: The block is bound to a different conversation`;
    if (idsOf(turn, "tool_use", "input").some((input) => typeof input !== "object"))
      return `messages.${index}: tool_use.input must be an object`;
    const calls = idsOf(turn, "tool_use", "id");
    if (calls.some((id) => !/^[\w-]+$/.test(id))) return `messages.${index}: tool_use.id must match ^[a-zA-Z0-9_-]+$`;
    const answered = idsOf(turns[index + 1], "tool_result", "tool_use_id");
    if (calls.some((id) => !answered.includes(id))) return `messages.${index}: tool_use without a tool_result after it`;
    const asked = idsOf(turns[index - 1], "tool_use", "id");
    if (idsOf(turn, "tool_result", "tool_use_id").some((id) => !asked.includes(id)))
      return `messages.${index}: unexpected tool_use_id`;
  }
  return undefined;
}

function claudeCodeCall(step, request) {
  if (request.tools.includes("read")) return { name: "read", input: { path: step.path } };
  const cwd = [...`${request.system}\n${request.text}`.matchAll(/working directory: (.+)/gi)].at(-1)?.[1];
  const absolute = (path) => (isAbsolute(path) ? path : join(cwd, path));
  switch (step.type) {
    case "shell":
      return { name: "Bash", input: { command: step.command } };
    case "read":
      return { name: "Read", input: { file_path: absolute(step.path) } };
    case "write":
      return { name: "Write", input: { file_path: absolute(step.path), content: step.content } };
    case "delegate":
      return {
        name: "Agent",
        input: { description: "Help", prompt: step.prompt, subagent_type: "general-purpose", run_in_background: false },
      };
    case "ask": {
      const options = step.options.map((label) => ({ label, description: label }));
      return {
        name: "AskUserQuestion",
        input: { questions: [{ question: step.question, header: "Choice", options, multiSelect: false }] },
      };
    }
    default:
      return step;
  }
}

function blockEvents(step, index, request) {
  const frame = (content_block, deltas) => [
    { type: "content_block_start", index, content_block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
  if (step.type === "say") {
    return frame(
      { type: "text", text: "" },
      step.text.split(/(?<=\s)/).map((text) => ({ type: "text_delta", text })),
    );
  }
  if (step.type === "think") {
    const { body } = request;
    const binding = /-5-5$/.test(body.model) ? ` after ${prefixOf(body, turnsOf(body.messages))}` : "";
    return frame({ type: "thinking", thinking: "" }, [
      { type: "thinking_delta", thinking: step.text },
      { type: "signature_delta", signature: `signed:${step.text}${binding}` },
    ]);
  }
  const { name, input } = builtinCall(step, request) ?? claudeCodeCall(step, request);
  const block = { type: "tool_use", id: `toolu_${++serial}`, name, input: {} };
  return frame(block, [{ type: "input_json_delta", partial_json: argumentText(input) }]);
}

const FAILURES = {
  auth: () => [401, errorBody("authentication_error", "invalid x-api-key")],
  "rate-limit": ({ retryAfter = 20 }) => [
    429,
    errorBody("rate_limit_error", "Rate limited"),
    { "retry-after": retryAfter },
  ],
  "usage-limit": ({ resetsAt = Date.now() + 3_600_000 }) => [
    429,
    errorBody("rate_limit_error", "Usage limit reached"),
    {
      "retry-after": Math.ceil((resetsAt - Date.now()) / 1000),
      "anthropic-ratelimit-unified-status": "rejected",
      "anthropic-ratelimit-unified-reset": Math.floor(resetsAt / 1000),
      "anthropic-ratelimit-unified-representative-claim": "five_hour",
      "anthropic-ratelimit-unified-5h-utilization": 1,
      "anthropic-ratelimit-unified-5h-reset": Math.floor(resetsAt / 1000),
    },
  ],
  "no-credit": () => [
    400,
    errorBody("invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
  ],
  overflow: () => [400, errorBody("invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum")],
  "no-model": () => [404, errorBody("not_found_error", "model: nonesuch")],
  server: () => [500, errorBody("api_error", "Internal server error")],
};

export const anthropic = {
  matches: (pathname) => pathname === "/v1/messages",

  refusal(body, { headers }) {
    if (!headers["x-api-key"] && !headers.authorization) {
      return { status: 401, body: errorBody("authentication_error", "x-api-key header is required") };
    }
    const message = headers["anthropic-version"] ? flaw(body) : "anthropic-version header is required";
    return message && { status: 400, body: errorBody("invalid_request_error", message) };
  },

  parse: (body) => ({
    model: body.model,
    effort: body.output_config?.effort,
    system: textOf(blocksOf({ content: body.system ?? [] })),
    tools: (body.tools ?? []).map(({ name }) => name),
    messages: body.messages.flatMap((message) => {
      const blocks = blocksOf(message);
      const results = blocks
        .filter(({ type }) => type === "tool_result")
        .map((it) => blocksOf({ content: it.content ?? [] }));
      const said = { role: message.role, text: textOf(blocks), images: imagesOf(blocks) };
      return [
        ...results.map((it) => ({ role: "tool", text: textOf(it), images: imagesOf(it) })),
        ...(said.text ? [said] : []),
      ];
    }),
  }),

  respond(steps, request, response, { cut, tooLong }) {
    if (steps[0]?.type === "fail") return sendError(response, FAILURES[steps[0].error](steps[0]));
    const usage = {
      input_tokens: 1000,
      cache_read_input_tokens: 200,
      cache_creation_input_tokens: 0,
      output_tokens: 1,
    };
    const message = {
      id: `msg_${++serial}`,
      type: "message",
      role: "assistant",
      model: request.model,
      content: [],
      usage,
    };
    const stop_reason = tooLong
      ? "max_tokens"
      : steps.every(({ text }) => text !== undefined)
        ? "end_turn"
        : "tool_use";
    return sendEvents(
      response,
      [
        { type: "message_start", message },
        ...steps.flatMap((step, index) => blockEvents(step, index, request)),
        { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage: { output_tokens: 50 } },
        { type: "message_stop" },
      ],
      { cut, last: 2 },
    );
  },
};
