import * as z from "zod/mini";
import type { Release } from "../../agents/changelog.js";
import { findAgent, knownAgents } from "../../agents/registry.js";
import { messageOf, Refusal } from "../../core/errors.js";
import { isNewer } from "../../core/version.js";
import { type ActionContext, ANYONE, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { currentConfiguration } from "../../engine/actions/current-project.js";
import { text } from "../../engine/actions/fields.js";
import { boolean, string, stringOrNull } from "../../engine/actions/outputs.js";
import { fetchFor } from "../../system/network.js";
import { indent, paragraphs, plain } from "../../text/format.js";
import { agentReport, renderAgents, reportAgents } from "./reports.js";
import { SEEN_VERSIONS } from "./storage.js";

const FEED_MS = 15_000;
const FIRST_LOOK = 5;

export const agents = defineAction({
  name: "agents",
  summary: "List the agents, and whether each is ready",
  input: z.object({}),
  output: z.array(agentReport),
  access: ANYONE,
  command: {
    usage: "agents",
    help: {
      group: "Set up",
      example: "baton agents changelog codex",
      summary: "List the agents, their new release notes, or how they did here",
    },
  },
  readOnly: true,
  run: async (_input, context) => reportAgents(context.app, await currentConfiguration(context)),
  text: renderAgents,
});

export const agentNames = defineAction({
  name: "agent-names",
  summary: "List the agents' names, without starting any to see whether it is ready",
  input: z.object({}),
  output: z.array(string),
  access: ANYONE,
  readOnly: true,
  run: async (_input, context) => knownAgents(await currentConfiguration(context)).map(({ id }) => id),
});

async function unseenReleases({ app }: ActionContext, agent: string, feed: string): Promise<Release[]> {
  const response = await fetchFor(app.env)(feed, {
    signal: AbortSignal.timeout(FEED_MS),
    headers: { "user-agent": "Baton" },
  });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  // Its Markdown parser would slow every other command of this module.
  const { parseFeed } = await import("../../agents/changelog.js");
  const releases = parseFeed(await response.text());
  if (releases.length === 0) throw new Error("it lists no release");
  const seen = app.store.collection(SEEN_VERSIONS).get(agent);
  const unseen = seen ? releases.filter(({ version }) => isNewer(version, seen)) : releases.slice(0, FIRST_LOOK);
  if (unseen[0]) app.store.collection(SEEN_VERSIONS).set(agent, unseen[0].version);
  return unseen;
}

export const changelog = defineAction({
  name: "changelog",
  summary: "Show the agents' release notes that you have not seen",
  input: z.object({ agent: z.optional(text) }),
  output: z.array(
    z.object({
      agent: string,
      problem: stringOrNull,
      releases: z.array(z.object({ version: string, notes: z.array(z.object({ text: string, matters: boolean })) })),
    }),
  ),
  access: PEOPLE,
  command: { usage: "agents changelog [agent]" },
  async run({ agent: name }, context) {
    const configuration = await currentConfiguration(context);
    const all = knownAgents(configuration);
    const chosen = name ? [findAgent(all, name) ?? []].flat() : all.filter((it) => !it.whyUnavailable(context.app.env));
    const feeds = chosen.flatMap(({ id, feed }) => {
      const url = configuration.settings.changelogFeeds[id] ?? feed;
      return url ? { id, url } : [];
    });
    if (feeds.length === 0)
      throw new Refusal(
        `Baton knows no release feed for ${name ?? "the installed agents"}. Name one in changelogFeeds.`,
      );
    const reports = feeds.map(async ({ id, url }) => {
      try {
        return { agent: id, releases: await unseenReleases(context, id, url), problem: null };
      } catch (error) {
        return { agent: id, releases: [], problem: `${url} could not be read: ${messageOf(error)}` };
      }
    });
    return Promise.all(reports);
  },
  text: (feeds, paint) => {
    const sections = feeds.flatMap(({ agent, releases, problem }) => {
      if (releases.length === 0) return `${agent}: ${plain(problem ?? "nothing new.")}`;
      return releases.map(({ version, notes }) => {
        const lines = notes.map(({ text, matters }) =>
          matters ? paint("yellow", `! ${plain(text)}`) : `- ${plain(text)}`,
        );
        return `${paint("bold", `${agent} ${version}`)}\n${indent(lines.join("\n"))}`;
      });
    });
    const isMarked = feeds.some(({ releases }) => releases.some(({ notes }) => notes.some(({ matters }) => matters)));
    return paragraphs(...sections, isMarked && paint("dim", "! touches flags, permissions or resume"));
  },
  failed: (feeds) => feeds.some(({ problem }) => problem),
});
