import { createApp } from "../app.js";

/** An app whose tasks run on the built-in agent, with a key for each provider. */
export async function withModels(settings = {}) {
  const app = await createApp({ files: { "big.txt": "some words in a line\n".repeat(60) } });
  const compatible = { baseUrl: `${app.model.url}/v1` };
  app.settings({
    providers: { mine: compatible, groq: compatible, cerebras: compatible },
    routing: { default: "builtin" },
    ...settings,
  });
  Object.assign(app.env, { OPENAI_API_KEY: "dummy-openai-key", GEMINI_API_KEY: "dummy-gemini-key" });
  return {
    ...app,
    run: (model, input) => app.callAndWait("new", { request: "Go", agent: "builtin", model, ...input }),
  };
}
