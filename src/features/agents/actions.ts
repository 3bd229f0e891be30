import * as z from "zod/mini";
import { isNewer, parseFeed, type Release } from "../../agents/changelog.js";
import { findAgent, knownAgents } from "../../agents/registry.js";
import { messageOf, Refusal } from "../../core/errors.js";
import { type ActionContext, ANYONE, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { currentConfiguration } from "../../engine/actions/current-project.js";
import { text } from "../../engine/actions/fields.js";
import { fetchFor } from "../../system/network.js";
import { reportAgents } from "./reports.js";
import { SEEN_VERSIONS } from "./storage.js";

const FEED_MS = 15_000;
const FIRST_LOOK = 5;

export const agents = defineAction({
  summary: "List the agents, and whether each is ready",
  input: z.object({}),
  callers: ANYONE,
  run: async (_input, context) => reportAgents(context.app, await currentConfiguration(context)),
});

async function unseenReleases({ app }: ActionContext, agent: string, feed: string): Promise<Release[]> {
  const response = await fetchFor(app.env)(feed, {
    signal: AbortSignal.timeout(FEED_MS),
    headers: { "user-agent": "Baton" },
  });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const releases = parseFeed(await response.text());
  if (releases.length === 0) throw new Error("it lists no release");
  const seen = app.store.collection(SEEN_VERSIONS).get(agent);
  const unseen = seen ? releases.filter(({ version }) => isNewer(version, seen)) : releases.slice(0, FIRST_LOOK);
  if (unseen[0]) app.store.collection(SEEN_VERSIONS).set(agent, unseen[0].version);
  return unseen;
}

export const changelog = defineAction({
  summary: "Show the agents' release notes that you have not seen",
  input: z.object({ agent: z.optional(text) }),
  callers: PEOPLE,
  async run({ agent: name }, context) {
    const configuration = await currentConfiguration(context);
    const all = knownAgents(configuration);
    const chosen = name ? [findAgent(all, name) ?? []].flat() : all.filter((it) => !it.lacks(context.app.env));
    const feeds = chosen.flatMap(({ id, feed }) => {
      const url = configuration.settings.changelogFeeds[id] ?? feed;
      return url ? { id, url } : [];
    });
    if (feeds.length === 0)
      throw new Refusal(
        `Baton knows no release feed for ${name ?? "the installed agents"}. Name one in changelogFeeds.`,
      );
    return Promise.all(
      feeds.map(({ id, url }) =>
        unseenReleases(context, id, url).then(
          (releases) => ({ agent: id, releases, problem: null as string | null }),
          (error) => ({
            agent: id,
            releases: [] as Release[],
            problem: `${url} could not be read: ${messageOf(error)}`,
          }),
        ),
      ),
    );
  },
});
