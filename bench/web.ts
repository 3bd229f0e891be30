import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { chromium } from "playwright-core";
import which from "which";
import { BATON as SYSTEM } from "../src/core/events.js";
import { openStore } from "../src/store/store.js";
import { addScriptAgent } from "../test/support/files.js";
import { fillStore, medians, withSite } from "./measure.js";

const KEYS = 30;

/** The last task has a run of `events` messages and a diff of `lines` lines. */
function withPages({ tasks, events, lines }, use) {
  return withSite(undefined, async ({ env, json, startHub }) => {
    addScriptAgent(
      env,
      "writer",
      `node -e 'for (let i = 0; i < ${lines}; i++) console.log("const line" + i + " = 1;")' > a.js`,
    );
    fillStore(env.BATON_HOME, tasks);
    const { id } = await json("new", "Write", "--agent", "writer", "--wait");
    const store = openStore(join(env.BATON_HOME, "private"));
    store.tasks.append(
      id,
      SYSTEM,
      Array.from({ length: events }, (_, at) => ({
        type: "trace.message",
        run: 1,
        text: `Message **${events - at}.**`,
      })),
    );
    return use({ ...(await startHub()), id });
  });
}

async function load(browser, { origin, token, id }, route, selector) {
  const page = await browser.newPage();
  await page.addInitScript((it) => localStorage.setItem("token", JSON.stringify(it)), token);
  const bodies = [];
  page.on("response", (response) => response.url().includes("/api/") || bodies.push(response.body()));
  await page.goto(`${origin}/#${route.replace("ID", id)}`, { waitUntil: "commit" });
  const ms = await (
    await page.waitForFunction((it) => document.querySelector(it) && performance.now(), selector)
  ).jsonValue();
  const kilobytes = (await Promise.all(bodies)).reduce((sum, body) => sum + gzipSync(body).length / 1024, 0);
  page.removeAllListeners("response");
  await Promise.allSettled(bodies);
  await page.close();
  return { ms, kilobytes };
}

/** From a key in a comment box to the end of the work that it causes, layout included. */
async function keystroke(browser, { origin, token, id }) {
  const page = await browser.newPage();
  await page.addInitScript((it) => localStorage.setItem("token", JSON.stringify(it)), token);
  await page.goto(`${origin}/#/task/${id}/changes`);
  await page.getByRole("button", { name: "Comment on line 3", exact: true }).click();
  await page.getByLabel("Comment on a.js:3").focus();
  const started = performance.now();
  for (let key = 0; key < KEYS; key++) {
    await page.keyboard.press("a");
    await page.evaluate(() => document.body.offsetHeight);
  }
  const ms = (performance.now() - started) / KEYS;
  await page.close();
  return ms;
}

const PAGES = [
  ["the inbox with 10,000 tasks", "10 tasks", "/", ".inbox li"],
  ["a run of 100,000 events", "100 events", "/task/ID", ".activity strong"],
  ["a diff of 35,000 lines", "100 lines", "/task/ID/changes", ".diff-row"],
];

export async function web() {
  const browser = await chromium.launch({ executablePath: which.sync("chromium") });
  async function compare(small, large) {
    const rows = [];
    for (const [name, against, ...page] of PAGES) {
      const [base, value] = await medians(
        5,
        ...[small, large].map((site) => async () => (await load(browser, site, ...page)).ms),
      );
      rows.push({ name: `Web: ${name}`, value, against, base, target: 2 });
    }
    const [base, value] = await medians(5, ...[small, large].map((site) => () => keystroke(browser, site)));
    rows.push({ name: "Web: a key in a comment, among 35,000 lines", value, against: "100 lines", base, target: 2 });
    const { kilobytes } = await load(browser, small, "/", ".inbox li");
    return [
      ...rows,
      {
        name: "Web: the first load, gzipped",
        value: kilobytes,
        against: "the budget",
        base: 150,
        target: 1,
        unit: "KB",
      },
    ];
  }
  return withPages({ tasks: 10, events: 100, lines: 100 }, (small) =>
    withPages({ tasks: 10_000, events: 100_000, lines: 35_000 }, (large) => compare(small, large)),
  ).finally(() => browser.close());
}
