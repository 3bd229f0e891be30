import type { Environment } from "../core/agent.js";
import type { ForgeSite } from "../core/forge-site.js";

const GITHUB_CLOUD = ["GH_TOKEN", "GITHUB_TOKEN"];
const USUAL: Record<ForgeSite["type"], string[]> = {
  github: ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
  gitlab: ["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"],
  gitea: ["GITEA_TOKEN"],
  forgejo: ["FORGEJO_TOKEN"],
};

const usualFor = ({ type, url }: ForgeSite): string[] =>
  type === "github" && url === "https://github.com" ? GITHUB_CLOUD : USUAL[type];

/** Every variable that may hold a forge's token. */
export function tokenVariables(entries: ForgeSite[]): string[] {
  return [...GITHUB_CLOUD, ...Object.values(USUAL).flat(), ...entries.flatMap(({ tokenEnv }) => tokenEnv ?? [])];
}

/** A variable serves one site: the one that names it, or else the first of its type. `sites` are the known sites. */
export function variablesFor(site: ForgeSite, sites: ForgeSite[], env: Environment): string[] {
  if (site.tokenEnv) return [site.tokenEnv];
  // With this, glab's users say whose token GITLAB_TOKEN is.
  const gitLabHost = site.type === "gitlab" && env.GITLAB_HOST?.replace(/^\w+:\/\/|\/$/g, "");
  if (gitLabHost && gitLabHost !== new URL(site.url).host) return [];
  const ownerOf = (name: string): ForgeSite | undefined =>
    sites.find(({ tokenEnv }) => tokenEnv === name) ??
    (gitLabHost ? site : sites.find((it) => !it.tokenEnv && usualFor(it).includes(name)));
  return usualFor(site).filter((name) => ownerOf(name)?.url === site.url);
}

export function withoutVariables(env: Environment, names: string[]): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !names.includes(name)));
}
