import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { anthropic } from "./anthropic.js";
import { chat } from "./chat.js";
import { gemini } from "./gemini.js";
import { capabilitiesOf, ollama } from "./ollama.js";
import { responses } from "./responses.js";

/**
 * A wire format has:
 * - `matches(pathname)`
 * - `refusal(body, http)`: what the real service would refuse this request with, as `{status, body}`
 * - `parse(body, http)`: `{model, system, tools: string[], messages: [{role: "user" | "assistant" | "tool", text, images}]}`
 * - `respond(steps, request, response, {cut, tooLong})`
 */
const FORMATS = [anthropic, responses, chat, gemini, ollama];

const LISTED = [
  "claude-sonnet-5-5",
  "claude-opus-5-5",
  "claude-haiku-5-5",
  "claude-haiku-4-5-20251001",
  "claude-sonnet-4-6",
  "gpt-6.2-sol",
  "gpt-6.1-sol",
  "gpt-5.5",
];

/**
 * A model service on loopback that answers from a script. Each entry answers one request: a step, an
 * array of steps, or a (possibly async) function from the request to either. A final `fail` or `hang`
 * repeats, as an outage does; otherwise a request past the end of the script is recorded in `problems`.
 */
export async function startModel(...initial) {
  const queue = [...initial];
  const requests = [];
  const problems = [];
  let standing = null;

  function refuse(response, { status, body }) {
    problems.push(body);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  }

  function nextEntry() {
    const lasts = queue.length === 1 && ["fail", "hang"].includes(queue[0].type);
    return lasts ? queue[0] : (queue.shift() ?? standing);
  }

  async function handle(http, response) {
    const { pathname } = new URL(http.url, "http://model");
    if (pathname === "/api/tags") return response.end(JSON.stringify({ models: [{ name: "qwen3-coder:30b" }] }));
    if (pathname === "/api/show")
      return response.end(JSON.stringify({ capabilities: capabilitiesOf((await json(http)).model) }));
    if (pathname === "/v1/models") return response.end(JSON.stringify({ data: LISTED.map((id) => ({ id })) }));
    const format = http.method === "POST" && FORMATS.find((candidate) => candidate.matches(pathname));
    if (!format) return response.writeHead(404).end();

    const body = await json(http);
    const refusal = format.refusal(body, http);
    if (refusal) return refuse(response, refusal);

    const request = { ...format.parse(body, http), body, headers: http.headers };
    request.text = request.messages.map((message) => message.text).join("\n");
    requests.push(request);

    const entry = nextEntry();
    if (!entry) return refuse(response, { status: 400, body: { error: { message: "The script has ended" } } });
    const steps = [typeof entry === "function" ? await entry(request) : entry].flat();
    const ending = { cut: steps.at(-1)?.type === "cut", tooLong: steps.at(-1)?.type === "too-long" };
    if (steps[0]?.type !== "hang")
      format.respond(ending.cut || ending.tooLong ? steps.slice(0, -1) : steps, request, response, ending);
  }

  const server = createServer((http, response) => {
    handle(http, response).catch((error) => {
      if (!http.readableAborted) problems.push(error.stack);
      response.destroy();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    problems,
    /** Replaces whatever is left of the script. */
    script: (...entries) => queue.splice(0, queue.length, ...entries),
    /** Answers every request past the end of the script. */
    always(entry) {
      standing = entry;
    },
    close: () => server.close().closeAllConnections(),
  };
}
