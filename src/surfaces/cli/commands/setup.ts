import { Refusal, UsageError } from "../../../core/errors.js";
import type { ResultOf } from "../../../features/registry.js";
import { renderStats } from "../../text/opinions.js";
import { renderAgents, renderChangelog, renderProviders } from "../../text/resources.js";
import { columns, exact, indent, type Paint, paragraphs, plain } from "../../text/text.js";
import { type CliCommand, EXIT } from "../command.js";

function renderInit({ written, kept, checks, setup, agents }: ResultOf<"init">, paint: Paint): string {
  const proposed = [...checks.map((check) => `check: ${check}`), ...(setup ? [`setup: ${setup}`] : [])];
  const isReady = agents.some((agent) => agent.available);
  return paragraphs(
    [written.length > 0 && `Wrote ${written.join(", ")}`, kept.length > 0 && `Kept ${kept.join(", ")}`]
      .filter(Boolean)
      .join("\n"),
    proposed.length > 0 && `Proposed, and trusted:\n${indent(exact(proposed.join("\n")))}`,
    renderAgents(agents, paint),
    isReady ? 'Next: baton new "what you want done"' : "No agent is ready. Set one up as above, then run: baton doctor",
  );
}

function renderMoved({ imported, skipped }: ResultOf<"move-in">, paint: Paint): string {
  return paragraphs(
    imported.length > 0 && `Imported:\n${indent(plain(imported.join("\n")))}`,
    skipped.length > 0 && paint("yellow", `Left out:\n${indent(plain(skipped.join("\n")))}`),
    "What runs code or loosens policy waits for: baton trust",
  );
}

function renderTrust({ items }: ResultOf<"review-trust">, paint: Paint): string {
  const row = ({ label, value, status }: (typeof items)[number]): string[] => [
    paint(status === "trusted" ? "dim" : "yellow", status),
    exact(label),
    label.startsWith("file ")
      ? status === "new"
        ? `\n${indent(exact(value.replaceAll("\r\n", "\n")), "    ")}`
        : ""
      : exact(value),
  ];
  return items.length > 0
    ? columns(items.map(row))
    : "This repository's settings run no code, so there is nothing to trust.";
}

const MARKS = { ok: ["green", "✓"], warning: ["yellow", "!"], problem: ["red", "✗"] } as const;

export const setupCommands: CliCommand[] = [
  {
    usage: "init",
    summary: "Write .baton/ with project documents and proposed checks",
    example: "baton init",
    options: [["--import", "import a .nex or .work folder without asking"]],
    async run(session, _args, options) {
      const result = await session.invoke("init", {});
      if (!session.json) session.show(result, renderInit);
      const { isYes, prompt } = await import("../prompts.js");
      const found = result.importable.join(" and ");
      const isWanted =
        found && (options.import || (session.interactive && isYes(await prompt(`Import ${found}? [y/N] `))));
      const moved = isWanted ? await session.invoke("move-in", {}) : undefined;
      if (found && !moved) session.say(() => `To import ${found}: baton init --import`);
      session.show({ ...result, ...moved }, (_, paint) => (moved ? renderMoved(moved, paint) : ""));
    },
  },
  {
    usage: "trust",
    summary: "Review and trust the project settings that run code",
    example: "baton trust",
    options: [["-y, --yes", "trust them without asking"]],
    async run(session, _args, { yes }) {
      const review = await session.invoke("review-trust", {});
      if (!session.json) session.show(review, renderTrust);
      if (!yes && review.items.some((item) => item.status !== "trusted")) {
        const { isYes, prompt } = await import("../prompts.js");
        if (!session.interactive || !isYes(await prompt("Let Baton use these on this computer? [y/N] "))) {
          throw new Refusal("Nothing was trusted. To trust these settings without a question: baton trust --yes");
        }
      }
      const trusted = await session.invoke("trust", { digest: review.digest });
      session.show(trusted, ({ items }) => (items.length > 0 ? "Trusted." : ""));
    },
  },
  {
    usage: "agents [verb] [id]",
    summary: "List the agents; `agents changelog` shows new release notes, `agents stats` how they did here",
    example: "baton agents changelog codex",
    async run(session, [verb, agent]) {
      if (verb === undefined) return void session.show(await session.invoke("agents", {}), renderAgents);
      if (verb === "stats") return void session.show(await session.invoke("stats", {}), renderStats);
      if (verb !== "changelog") throw new UsageError("After agents comes changelog or stats.");
      const feeds = await session.invoke("changelog", { agent });
      session.show(feeds, renderChangelog);
      return feeds.some(({ problem }) => problem) ? EXIT.failed : EXIT.success;
    },
  },
  {
    usage: "providers",
    summary: "List the agents and the model providers together",
    example: "baton providers",
    async run(session) {
      const [agents, models] = await Promise.all([session.invoke("agents", {}), session.invoke("providers", {})]);
      session.show({ agents, ...models }, (_, paint) =>
        paragraphs(renderAgents(agents, paint), renderProviders(models, paint)),
      );
    },
  },
  {
    usage: "doctor",
    summary: "Check that everything Baton needs is in place",
    example: "baton doctor",
    runsWithoutStore: true,
    async run(session) {
      const report = await session.invoke("doctor", {});
      session.show(report, ({ findings }, paint) =>
        columns(
          findings.map(({ status, topic, text }) => [paint(MARKS[status][0], MARKS[status][1]), topic, plain(text)]),
        ),
      );
      return report.healthy ? EXIT.success : EXIT.failed;
    },
  },
];
