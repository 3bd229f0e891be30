import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Agent, Job } from "../../core/agent.js";
import { keyBilling } from "../../core/agent.js";
import { launch, openChannel } from "../channel.js";
import { detectProgram, lacksProgram, probe } from "../probe.js";
import { instructionsFor, mayLoadProjectSettings } from "../project.js";

const program = { name: "claude", installAdvice: "Run: npm install -g @anthropic-ai/claude-code" };

function argumentsFor(job: Job, withheldTools: string[]): string[] {
  const { resume, model, effort, budgetUsd, unreadable = [] } = job;
  const projectTrusted = mayLoadProjectSettings(job);
  const instructions = projectTrusted ? undefined : instructionsFor(job, ["CLAUDE.md"]);
  const instructionsFile = join(job.scratch, "instructions.md");
  if (instructions) writeFileSync(instructionsFile, instructions);
  // A skill's inline commands would not reach the gate, and nor would the files that a search opens.
  const settings = {
    disableSkillShellExecution: true,
    permissions: { deny: unreadable.flatMap((path) => [`Read(/${path})`, `Read(/${path}/**)`]) },
  };
  return [
    ...["-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"],
    ...["--include-partial-messages", "--replay-user-messages"],
    ...["--permission-prompt-tool=stdio", "--permission-mode=default", `--disallowed-tools=${withheldTools.join(",")}`],
    `--settings=${JSON.stringify(settings)}`,
    // A repository's own settings could run hooks unasked. Leaving them out also leaves out its CLAUDE.md.
    ...(projectTrusted ? [] : ["--setting-sources=user"]),
    ...(instructions ? [`--append-system-prompt-file=${instructionsFile}`] : []),
    ...(resume ? [`--resume=${resume.id}`] : []),
    ...(resume?.fork ? ["--fork-session"] : []),
    // For a model that is too new for Baton's own price table.
    ...(budgetUsd ? [`--max-budget-usd=${budgetUsd + (resume?.costUsd ?? 0)}`] : []),
    ...(model ? [`--model=${model}`] : []),
    ...(effort ? [`--effort=${effort}`] : []),
  ];
}

export const claudeCode: Agent = {
  id: "claude-code",
  displayName: "Claude Code",
  guard: "full",
  can: { resume: true, steer: true, images: true, usage: true, sandbox: true },
  kind: "native",
  tested: "2.1",
  feed: "https://raw.githubusercontent.com/anthropics/claude-code/main/CHANGELOG.md",
  // A key in the environment silently takes the place of a subscription.
  billing: (env) =>
    env.ANTHROPIC_API_KEY ? keyBilling("ANTHROPIC_API_KEY") : { route: "its own sign-in", account: "claude-code" },
  lacks: (env) => lacksProgram(program, env),
  openCommand: (conversation) => [program.name, `--resume=${conversation}`],
  conversationsIn: async (folder, env) => (await import("./conversations.js")).conversationsIn(folder, env),

  detect: (env) =>
    detectProgram(program, env, async () => {
      const { output } = await probe([program.name, "auth", "status"], env);
      return /"loggedIn":\s*false/.test(output) ? "Not signed in. Run: claude auth login" : undefined;
    }),

  async run(job, host) {
    const [{ Session }, { WITHHELD_TOOLS }] = await Promise.all([import("./session.js"), import("./tools.js")]);
    const started = await launch("Claude Code", [program.name, ...argumentsFor(job, WITHHELD_TOOLS)], job, host);
    return new Session(openChannel(started, host), job, host).run();
  },
};
