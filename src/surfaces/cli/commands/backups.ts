import type { ResultOf } from "../../../features/registry.js";
import { indent, plain, plural } from "../../text/text.js";
import type { CliCommand } from "../command.js";

function renderRestoration(result: ResultOf<"restore">, fresh: boolean): string {
  const { backup, passedOver, replaced, undo, recovered, updated, lostEntries, unknownWorktrees, unpairedDevices } =
    result;
  const without = fresh
    ? "Started afresh."
    : "There was no backup, so only the tasks were restored, from their records.";
  const lines = [
    ...passedOver.map((reason) => `Passed over: ${reason}`),
    backup ? `Restored ${backup.file}, taken at ${backup.at}.` : without,
    recovered.length > 0 && `Tasks brought back: ${recovered.join(", ")}.`,
    updated.length > 0 && `Tasks brought up to date: ${updated.join(", ")}.`,
    lostEntries > 0 &&
      `Not restored: the last ${plural(lostEntries, "line")} of the log, and later changes to rules, facts and trust.`,
    unpairedDevices > 0 && `${plural(unpairedDevices, "phone")} must be paired again: baton pair`,
    unknownWorktrees.length > 0 &&
      `These worktrees belong to no task now, and were left as they are:\n${indent(unknownWorktrees.join("\n"))}`,
    replaced && `The replaced database is in ${replaced}`,
    undo && `To go back to it: baton restore ${undo}`,
  ];
  return plain(lines.filter(Boolean).join("\n"));
}

export const backupCommands: CliCommand[] = [
  {
    usage: "backup [file]",
    summary: "Write a copy of the store, beside the automatic ones or to a file",
    example: "baton backup ~/baton-backup.db",
    runsWithoutStore: true,
    run: async (session, [file]) =>
      session.show(await session.invoke("backup", { file }), (result) => plain(`Wrote ${result.file}`)),
  },
  {
    usage: "restore [file]",
    summary: "Bring the store back from a backup, by default the newest",
    example: "baton restore",
    options: [["--fresh", "set the database aside and start with no tasks"]],
    runsWithoutStore: true,
    run: async (session, [file], { fresh }) =>
      session.show(await session.invoke("restore", { file, fresh }), (it) => renderRestoration(it, fresh === true)),
  },
];
