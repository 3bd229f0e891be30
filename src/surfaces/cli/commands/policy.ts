import { UsageError } from "../../../core/errors.js";
import { MODE_SUMMARIES, MODES } from "../../../core/mode.js";
import { DECISIONS, describeRule } from "../../../core/rule.js";
import { COLOURS, renderAudit, renderPolicy } from "../../text/policy.js";
import { exact, plain } from "../../text/text.js";
import { type CliCommand, EXIT } from "../command.js";
import { numberArgument, textArgument } from "../session.js";

export const policyCommands: CliCommand[] = [
  {
    usage: "mode <id> <mode>",
    summary: `Change a task's mode, even while it works: ${MODES.join(", ")}`,
    example: "baton mode 4 ask",
    async run(session, [id, mode]) {
      const task = await session.invoke("mode", { task: numberArgument(id), mode });
      session.show(task, () => `Task ${task.id} is in ${task.mode} mode. ${MODE_SUMMARIES[task.mode]}`);
    },
  },
  {
    usage: "policy [verb]",
    summary: "Show the policy; or check an operation, or allow, ask, deny or forget it for this repository",
    example: 'baton policy check --command "npm test && git push" --mode active',
    options: [
      ["--command <line>", "a command line"],
      ["--read <path>", "a file to read"],
      ["--write <path>", "a file to write"],
      ["--fetch <host>", "an address or host on the web"],
      ["--ssh <host>", "read-only commands on a host"],
      ["--tool <name>", "a tool"],
      ["--mode <mode>", MODES.join(", ")],
      ["--confined", "assume the sandbox"],
    ],
    async run(session, [verb], options) {
      if (verb === undefined) return session.show(await session.invoke("policy", options), renderPolicy);
      if (verb === "check") {
        return session.show(
          await session.invoke("check-policy", options),
          ({ decision, reason }, paint) => `${paint(COLOURS[decision], decision)}: ${plain(reason)}`,
        );
      }
      if (verb === "forget") return session.show(await session.invoke("forget-rule", options), () => "Forgotten.");
      if (!DECISIONS.some((decision) => decision === verb))
        throw new UsageError("After policy comes check, allow, ask, deny or forget.");
      session.show(
        await session.invoke("save-rule", { ...options, decision: verb }),
        (rule) => `Saved: ${exact(describeRule(rule))}`,
      );
    },
  },
  {
    usage: "audit [id]",
    summary: "Show a task's receipt or the newest entries; `audit verify` checks the whole trail",
    example: "baton audit 4",
    options: [["--limit <n>", "how many of the newest entries; 200 without an id"]],
    async run(session, [id], { limit }) {
      if (id !== "verify") {
        const input = { task: numberArgument(id), limit: numberArgument(limit) };
        session.show(await session.invoke("audit", input), renderAudit);
        return EXIT.success;
      }
      const result = await session.invoke("verify-audit", {});
      session.show(result, (it) =>
        it.intact ? `The trail is intact: ${it.entries} entries.` : `The trail is NOT intact. ${it.problem}`,
      );
      return result.intact ? EXIT.success : EXIT.failed;
    },
  },
  {
    usage: "scan",
    summary: "Look for secrets in the uncommitted changes",
    example: "baton scan --install-hook",
    options: [
      ["--install-hook", "have git scan every push"],
      ["--pre-push", "scan the push that git describes on stdin"],
    ],
    async run(session, _args, { installHook, prePush }) {
      if (installHook) {
        session.show(
          await session.invoke("install-scan-hook", {}),
          ({ path }) => `Every push is now scanned, by ${path}`,
        );
        return EXIT.success;
      }
      const result = await session.invoke("scan", { push: prePush ? await textArgument("-") : undefined });
      session.show(result, ({ leaks, message }) => (prePush && leaks.length === 0 ? "" : plain(message)));
      return result.leaks.length > 0 ? EXIT.failed : EXIT.success;
    },
  },
];
