import type { Configuration } from "../config/load.js";
import type { Manifest } from "../config/manifests.js";
import type { Account } from "../config/settings.js";
import type { Agent, Environment, Host, Job, Outcome } from "../core/agent.js";
import { RunFailure } from "../core/failure.js";
import { expandHome } from "../system/paths.js";
import { acpAgent } from "./acp/agent.js";
import { builtinDefinition } from "./builtin/agent.js";
import { claudeCodeDefinition } from "./claude-code/agent.js";
import { codexDefinition } from "./codex/agent.js";
import { commandAgent } from "./command/agent.js";
import { deepseekHarnessDefinition } from "./deepseek-harness/agent.js";
import type { AccountFacts, AgentDefinition } from "./definition.js";
import { geminiDefinition } from "./gemini/agent.js";
import { openCodeDefinition } from "./opencode/agent.js";

/** In the order that routing falls back on. */
export const DEFINITIONS: AgentDefinition[] = [
  claudeCodeDefinition,
  codexDefinition,
  geminiDefinition,
  builtinDefinition,
  deepseekHarnessDefinition,
  openCodeDefinition,
];

export function findDefinition(name: string): AgentDefinition | undefined {
  return DEFINITIONS.find(({ names }) => names?.includes(name.toLowerCase()));
}

/** The agent itself, then its further accounts. An entry under its own name is about the usual one. */
function accountsOf(agent: Agent, definition: AgentDefinition, { settings }: Configuration): Agent[] {
  const { accounts: facts } = definition;
  if (!facts) return [agent];
  const entries = Object.entries(settings.accounts);
  const usual = entries.find(([id]) => findDefinition(id) === definition)?.[1];
  const further = entries.filter(
    ([id, account]) => findDefinition(account.agent ?? "") === definition && !findDefinition(id),
  );
  return [
    usual ? withAccount(agent, agent.id, usual, facts) : agent,
    ...further.map(([id, account]) => withAccount(agent, id, account, facts)),
  ];
}

/** The agent as one of its accounts: with that account's folder, and held to its way of paying. */
function withAccount(agent: Agent, id: string, { configDir, billing }: Account, facts: AccountFacts): Agent {
  const { conversationsIn, openCommand } = agent;
  const displayName = id === agent.id ? agent.displayName : `${agent.displayName} (${id})`;

  function environment(env: Environment): Environment {
    const folder = configDir && expandHome(configDir, env.HOME);
    // A folder's own sign-in would lose to any of these.
    const dropped = [
      ...(billing === "subscription" || (folder && !billing) ? facts.keyVariables : []),
      ...(folder ? facts.signInVariables : []),
    ];
    const kept = Object.fromEntries(Object.entries(env).filter(([name]) => !dropped.includes(name)));
    return folder ? { ...kept, [facts.folderVariable]: folder } : kept;
  }

  async function run(job: Job, host: Host): Promise<Outcome> {
    const wrong = new AbortController();
    const watching: Host = {
      ...host,
      signal: AbortSignal.any([host.signal, wrong.signal]),
      emit(event) {
        host.emit(event);
        if (event.type !== "payment" || !billing || event.payment === billing) return;
        const message = `${displayName} would be paid for by ${event.payment}, and accounts.${id}.billing says ${billing}. Sign it in that way, or change the setting.`;
        wrong.abort(new RunFailure({ kind: "auth", message }));
      },
    };
    const outcome = await agent.run({ ...job, env: environment(job.env) }, watching);
    if (wrong.signal.aborted) return { type: "failed", failure: wrong.signal.reason.failure };
    if (outcome.type !== "failed" || outcome.failure.kind !== "auth" || !configDir) return outcome;
    const message = `${outcome.failure.message}\nFor the account ${id}, first set ${facts.folderVariable}=${configDir}`;
    return { ...outcome, failure: { ...outcome.failure, message } };
  }

  return {
    ...agent,
    id,
    displayName,
    run,
    whyUnavailable: (env, model) => agent.whyUnavailable(environment(env), model),
    detect: (env) => agent.detect(environment(env)),
    billing(env, model) {
      const { route, account } = agent.billing(environment(env), model);
      return { route, account: account === agent.id ? id : account };
    },
    conversationsIn: conversationsIn && (async (folder, env) => conversationsIn(folder, environment(env))),
    openCommand:
      openCommand &&
      ((conversation) => [
        ...(configDir ? ["env", `${facts.folderVariable}=${environment(process.env)[facts.folderVariable]}`] : []),
        ...openCommand(conversation),
      ]),
  };
}

function manifestAgent(manifest: Manifest): Agent {
  const [known] = DEFINITIONS.flatMap((definition) => definition.fromManifest?.(manifest) ?? []);
  return known ?? (manifest.transport === "acp" ? acpAgent(manifest) : commandAgent(manifest));
}

/** Baton's own agents, then those of the manifests. */
export function knownAgents(configuration: Configuration): Agent[] {
  const shipped = DEFINITIONS.flatMap((definition) => {
    const agent = definition.create?.(configuration);
    return agent ? accountsOf(agent, definition, configuration) : [];
  });
  return [...configuration.extraAgents, ...shipped, ...configuration.manifests.map(manifestAgent)];
}

export function findAgent(agents: Agent[], name: string): Agent | undefined {
  const id = findDefinition(name)?.names?.[0] ?? name.toLowerCase();
  return agents.find((agent) => agent.id.toLowerCase() === id);
}
