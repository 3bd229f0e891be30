import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { Refusal, UsageError } from "../../../core/errors.js";
import type { ResultOf } from "../../../features/registry.js";
import { renderRepositories } from "../../text/resources.js";
import {
  columns,
  dollars,
  indent,
  oneLine,
  type Paint,
  paragraphs,
  plain,
  plural,
  stateLabel,
} from "../../text/text.js";
import type { CliCommand } from "../command.js";
import type { Session } from "../session.js";

function renderInfo(
  { name, path, branch, checks, trusted, tasks, costUsd }: ResultOf<"repo-info">,
  paint: Paint,
): string {
  const counts = Object.entries(tasks).flatMap(([state, count]) =>
    count ? `${count} ${state.replace("_", " ")}` : [],
  );
  const facts = {
    Name: name ?? "not registered",
    Path: path,
    Branch: branch ?? "none",
    Checks: checks.join("; ") || "none",
    Settings: trusted ? "trusted" : "some wait for baton trust",
    Tasks: counts.join(", ") || "none",
    Cost: dollars(costUsd),
  };
  return columns(Object.entries(facts).map(([label, value]) => [paint("dim", label), plain(value)]));
}

async function purge(session: Session, name: string | undefined, yes: boolean): Promise<void> {
  const { isYes, prompt } = await import("../prompts.js");
  const { path } = await session.invoke("repo-info", { name });
  const question = `Erase Baton's tasks, rules, facts and trust for ${path}, and the backups that hold them? [y/N] `;
  if (!yes && !(session.interactive && isYes(await prompt(question)))) {
    throw new Refusal("Nothing was erased. To purge without a question, add --yes.");
  }
  session.show(await session.invoke("purge-repo", { name }), ({ tasks, keptRefs }) =>
    paragraphs(
      `Erased ${plural(tasks, "task")}.`,
      keptRefs.length > 0 && `Work that never landed stays in git:\n${indent(keptRefs.join("\n"))}`,
    ),
  );
}

function renderRegistered({ path, name, mended = [] }: { path: string; name: string; mended?: number[] }): string {
  const moved = mended.length > 0 ? `\nIt has moved, so these tasks now use its new place: ${mended.join(", ")}` : "";
  return plain(`${path} is registered. Use it with: --repo ${name}${moved}`);
}

export const repositoryCommands: CliCommand[] = [
  {
    usage: "repo [verb] [target]",
    summary: "Repositories: list, add PATH, init PATH, info, remove NAME or purge",
    example: "baton repo add ~/code/api --name api",
    options: [
      ["--name <name>", "the name for add and init; the folder's by default"],
      ["-y, --yes", "purge without asking"],
    ],
    async run(session, [verb = "list", target], { name, yes }) {
      switch (verb) {
        case "list":
          return session.show(await session.invoke("repos", {}), renderRepositories);
        case "add":
        case "init":
          return session.show(await session.invoke(`${verb}-repo`, { path: target, name }), renderRegistered);
        case "info":
          return session.show(await session.invoke("repo-info", { name: target }), renderInfo);
        case "remove":
          return session.show(
            await session.invoke("remove-repo", { name: target }),
            () => "The name is forgotten. Its tasks and files stay.",
          );
        case "purge":
          return purge(session, target, yes === true);
        default:
          throw new UsageError("After repo comes list, add, init, info, remove or purge.");
      }
    },
  },
  {
    usage: "search <text>",
    summary: "Find tasks by any of their text",
    example: 'baton search "retry"',
    run: async (session, [text]) =>
      session.show(
        await session.invoke("search", { text, folder: session.folder }),
        (found, paint) =>
          columns(
            found.map(({ id, state, title, match }) => [
              paint("bold", String(id)),
              stateLabel(state, paint),
              title,
              title.includes(match) ? "" : paint("dim", oneLine(match, 100)),
            ]),
          ) || "No task matches.",
      ),
  },
  {
    usage: "export [file]",
    summary: "Write this repository's tasks to one file, or to stdout",
    example: "baton export tasks.json",
    async run(session, [file]) {
      const archive = await session.invoke("export", {});
      const text = JSON.stringify(archive, null, 2);
      if (!file) return session.show(archive, () => text);
      writeFileSync(file, `${text}\n`, { mode: 0o600 });
      session.show({ file, tasks: archive.tasks.length }, ({ tasks }) => `Wrote ${plural(tasks, "task")} to ${file}`);
    },
  },
  {
    usage: "import <file>",
    summary: "Add the tasks of an exported file to this repository",
    example: "baton import tasks.json",
    run: async (session, [file = ""]) =>
      session.show(
        await session.invoke("import", { file: resolve(file) }),
        ({ tasks, alreadyThere }) =>
          `Imported ${plural(tasks.length, "task")}${alreadyThere ? `; ${alreadyThere} were already here` : ""}.`,
      ),
  },
];
