import type { ResultOf } from "../../features/registry.js";
import { columns, dollars, indent, localTime, oneLine, type Paint, paragraphs, plain, plural } from "./text.js";

export function renderAgents(agents: ResultOf<"agents">, paint: Paint): string {
  const rows = agents.flatMap(({ id, kind, available, version, guard, advice, can, billing, limit, windows }) => {
    const state = !available ? paint("red", "not ready") : limit ? paint("yellow", "limited") : paint("green", "ready");
    const abilities = Object.entries(can).flatMap(([name, isAble]) => (isAble ? name : []));
    const details = [
      advice ?? [version, `billed by ${billing}`, abilities.join(", ")].filter(Boolean).join(" · "),
      ...(limit
        ? [`Its limit lifts ${limit.resetsAt ? `at ${localTime(limit.resetsAt)}` : "at an unknown time"}`]
        : []),
      ...windows.map(
        (it) => `${it.name}: ${it.usedPercent}% used${it.resetsAt ? `, resets at ${localTime(it.resetsAt)}` : ""}`,
      ),
    ];
    const lead = [paint("bold", id), state, kind, `guard: ${guard}`];
    return details.map((detail, index) => [
      ...lead.map((cell) => (index === 0 ? cell : "")),
      paint("dim", plain(detail)),
    ]);
  });
  return columns(rows);
}

export function renderChangelog(feeds: ResultOf<"changelog">, paint: Paint): string {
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
}

export function renderRepositories(repositories: ResultOf<"repos">, paint: Paint): string {
  const rows = repositories.map(({ name, path, exists, openTasks }) => [
    paint("bold", plain(name)),
    exists ? `${openTasks} open` : paint("red", "missing"),
    plain(path),
  ]);
  return columns(rows) || "No repository is registered. To add one: baton repo add PATH";
}

export function renderProviders({ providers, fallback, default: usual }: ResultOf<"providers">, paint: Paint): string {
  const rows = providers.map(({ id, available, models, advice, spentUsd, limitUsd }) => [
    paint("bold", id),
    available ? paint("green", "ready") : paint("red", "not ready"),
    available ? `${dollars(spentUsd)}${limitUsd === null ? "" : ` of ${dollars(limitUsd)}`} this month` : "",
    paint("dim", plain(advice ?? models.join(", "))),
  ]);
  return paragraphs(columns(rows), usual && `Default: ${[usual, ...fallback].join(", then ")}`);
}

export function renderCosts(costs: ResultOf<"costs">, paint: Paint): string {
  type Total = (typeof costs.days)[number];
  const figures = ({ costUsd, partial, inputTokens, cachedTokens, outputTokens }: Total): string[] => [
    dollars(costUsd) + (partial && costUsd !== null ? " and some unknown" : ""),
    paint("dim", `${inputTokens} in (${cachedTokens} cached), ${outputTokens} out`),
  ];
  const table = (title: string, totals: Total[], label: (total: Total) => unknown): string | false =>
    totals.length > 0 &&
    `${paint("bold", title)}\n${indent(columns(totals.map((it) => [plain(String(label(it))), ...figures(it)])))}`;
  const since = costs.since.slice(0, 10);
  if (!costs.total || costs.days.length === 0) return `No use was reported since ${since}.`;
  const dearest = costs.tasks.filter(({ task }) => task).toSorted((a, b) => (b.costUsd ?? 0) - (a.costUsd ?? 0));
  return paragraphs(
    `Since ${since}: ${figures(costs.total).join("  ")}`,
    table("By run", costs.runs, ({ run, agent }) => `${run} ${agent}`),
    table("By provider, for the built-in agent", costs.providers, ({ provider }) => provider),
    ...(costs.runs.length > 0
      ? []
      : [
          table("By agent", costs.agents, ({ agent }) => agent),
          table("By day", costs.days, ({ day, agent }) => `${day} ${agent}`),
          table("By repository", costs.repos, ({ repo }) => repo),
          table("Dearest tasks", dearest.slice(0, 10), ({ task }) => `Task ${task}`),
        ]),
  );
}

export function renderSkills(skills: ResultOf<"skills">, paint: Paint): string {
  const rows = skills.map(({ name, enabled, description, problem, commands }) => [
    paint("bold", plain(name)),
    enabled ? paint("green", "on") : paint("dim", "off"),
    plain(problem ?? [oneLine(description, 80), ...commands.map((it) => `/${it.name}`)].join("  ")),
  ]);
  return columns(rows) || "No skills. They go in .baton/skills/.";
}

export function renderServers(servers: ResultOf<"mcp-servers">, paint: Paint): string {
  const rows = servers.map(({ name, enabled, problem, tools }) => [
    paint("bold", plain(name)),
    problem
      ? paint("red", plain(problem))
      : enabled
        ? paint("green", plural(tools.length, "tool"))
        : paint("dim", "disconnected"),
  ]);
  return columns(rows) || "No MCP servers. They go under mcpServers in the settings.";
}

export const renderHooks = (hooks: ResultOf<"hooks">): string =>
  columns(hooks.map(({ event, command }) => [event, plain(command)])) || "No hooks are in force.";

export const renderMemory = (facts: ResultOf<"memory">, paint: Paint): string =>
  columns(facts.map(({ key, value }) => [paint("bold", plain(key)), plain(value)])) || "Nothing is remembered here.";

export const renderHistory = (edits: ResultOf<"history">, paint: Paint): string =>
  columns(
    edits.map(({ run, files, undone }) => [
      `run ${run}`,
      oneLine(files.join(", "), 100),
      undone ? paint("dim", "undone") : "",
    ]),
  ) || "No edits.";

export function renderCapabilities(all: ResultOf<"capabilities">, paint: Paint): string {
  return columns(
    all.map(({ name, approval, description, lacks }) => [
      lacks ? paint("dim", "✗") : paint("green", "✓"),
      name,
      paint("dim", approval),
      plain(lacks ?? description),
    ]),
  );
}
