import { hostOf } from "../../../core/operation.js";
import { fetchFor } from "../../../system/network.js";
import { fields, type Tool, text } from "./tool.js";

const SEARCH_MS = 20_000;

export const webFetch: Tool<{ url: string }> = {
  name: "web_fetch",
  description: "Read a public web page as text.",
  parameters: fields({ url: text() }),
  readOnly: true,
  plan({ url: given }, { job, host }) {
    const url = new URL(given.includes("://") ? given : `https://${given}`).href;
    return {
      operations: [{ type: "fetch", url }],
      async run(_command, pass) {
        const { fetchPage } = await import("../web-page.js");
        const onRedirect = (next: string): unknown =>
          hostOf(next) === hostOf(url) || pass([{ type: "fetch", url: next }]);
        return fetchPage(url, { env: job.env, signal: host.signal, onRedirect });
      },
    };
  },
};

export const webSearch: Tool<{ query: string }> = {
  name: "web_search",
  description: "Search the web.",
  parameters: fields({ query: text() }),
  readOnly: true,
  plan: ({ query }, { job, host, settings }) => ({
    operations: [{ type: "tool", name: "web_search", input: { query } }],
    async run() {
      const { searchResults } = await import("../web-page.js");
      const url = new URL(settings.webSearchUrl);
      url.searchParams.set("q", query);
      const signal = AbortSignal.any([host.signal, AbortSignal.timeout(SEARCH_MS)]);
      const response = await fetchFor(job.env)(url, { signal, headers: { "user-agent": "Baton" } });
      // DuckDuckGo answers 202 when it wants a person to solve a puzzle.
      if (response.status !== 200) throw new Error(`${url.host} gave no results (HTTP ${response.status}).`);
      return searchResults(await response.text());
    },
  }),
};
