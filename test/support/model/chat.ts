import { argumentText, builtinCall } from "./builtin-calls.js";
import { FAILURES } from "./responses.js";
import { sendError, sendEvents, unnamed } from "./sse.js";

let serial = 0;

const partsOf = (content) => (Array.isArray(content) ? content : [{ text: content ?? "" }]);
const textOf = ({ content }) =>
  partsOf(content)
    .flatMap((part) => part.text ?? [])
    .join("\n");
const isSystem = ({ role }) => role === "system" || role === "developer";

export function pairingFlaw(messages) {
  let open = [];
  for (const { role, tool_calls = [], tool_call_id } of messages) {
    if (role === "tool" && !open.includes(tool_call_id))
      return "A message with role 'tool' must answer a preceding message with 'tool_calls'.";
    if (role !== "tool" && open.length > 0) break;
    open = role === "tool" ? open.filter((id) => id !== tool_call_id) : tool_calls.map(({ id }) => id);
  }
  return open.length > 0 ? `'tool_calls' must be followed by tool messages: ${open}` : undefined;
}

export const parseChat = (body) => ({
  model: body.model,
  effort: body.reasoning_effort,
  system: body.messages.filter(isSystem).map(textOf).join("\n"),
  tools: (body.tools ?? []).map((tool) => tool.function.name),
  messages: body.messages
    .filter((message) => !isSystem(message))
    .map((message) => ({
      role: message.role,
      text: textOf(message),
      images: message.images ?? partsOf(message.content).flatMap((part) => part.image_url?.url.split(",")[1] ?? []),
    })),
});

/** OpenCode's tools, and pi's, which differ only in the name of the path. */
function peerCall(step, request) {
  const { parameters } = request.body.tools.find((tool) => tool.function.name === "read").function;
  const path = { ["filePath" in parameters.properties ? "filePath" : "path"]: step.path };
  const calls = {
    shell: ["bash", { command: step.command, description: "Run it" }],
    read: ["read", path],
    write: ["write", { ...path, content: step.content }],
  };
  const [name, input] = calls[step.type] ?? [step.name, step.input];
  return { name, input };
}

function deltasOf(step, index, request) {
  if (step.type === "think") return [{ reasoning_content: step.text }];
  if (step.type === "say") return step.text.split(/(?<=\s)/).map((content) => ({ content }));
  const { name, input } = builtinCall(step, request) ?? peerCall(step, request);
  return [
    {
      tool_calls: [
        { index, id: `call_${++serial}`, type: "function", function: { name, arguments: argumentText(input) } },
      ],
    },
  ];
}

/** OpenAI Chat Completions, as compatible services speak it. */
export const chat = {
  matches: (pathname) => pathname === "/v1/chat/completions",

  refusal({ model, messages = [] }) {
    const hasBadArguments = messages
      .flatMap((it) => it.tool_calls ?? [])
      .some((call) => typeof call.function.arguments !== "string");
    if (/^strict/.test(model) && messages.some((it) => "reasoning_content" in it))
      return {
        status: 400,
        body: { error: { type: "invalid_request_error", message: "property 'reasoning_content' is unsupported" } },
      };
    const message =
      !model || messages.length === 0
        ? "model and messages are required"
        : hasBadArguments
          ? "arguments must be a string"
          : pairingFlaw(messages);
    return message && { status: 400, body: { error: { type: "invalid_request_error", message } } };
  },

  parse: parseChat,

  respond(steps, request, response, { cut, tooLong }) {
    if (steps[0]?.type === "fail") return sendError(response, FAILURES[steps[0].error](steps[0]));
    const head = { id: `chatcmpl-${++serial}`, object: "chat.completion.chunk", created: 1, model: request.model };
    const chunk = (delta, finish_reason = null) => ({ ...head, choices: [{ index: 0, delta, finish_reason }] });
    const calls = steps.filter(({ text }) => text === undefined);
    const usage = {
      prompt_tokens: 1200,
      completion_tokens: 50,
      total_tokens: 1250,
      prompt_tokens_details: { cached_tokens: 200 },
    };
    const events = [
      chunk({ role: "assistant" }),
      ...steps.flatMap((step) => deltasOf(step, calls.indexOf(step), request)).map((delta) => chunk(delta)),
      { ...chunk({}, tooLong ? "length" : calls.length > 0 ? "tool_calls" : "stop"), usage },
      "[DONE]",
    ];
    return sendEvents(response, events, { cut, last: 2, frame: unnamed });
  },
};
