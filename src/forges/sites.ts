import type { Environment } from "../core/agent.js";
import type { ForgeSite } from "../core/forge-site.js";
import type { ForgeProject } from "./forge.js";

const PUBLIC_SITES: ForgeSite[] = [
  { type: "github", url: "https://github.com" },
  { type: "gitlab", url: "https://gitlab.com" },
];

// The variables in which each forge's own tools look for a token.
const GITHUB_CLOUD = ["GH_TOKEN", "GITHUB_TOKEN"];
const USUAL: Record<ForgeSite["type"], string[]> = {
  github: ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
  gitlab: ["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"],
  gitea: ["GITEA_TOKEN"],
  forgejo: ["FORGEJO_TOKEN"],
};

/** The user's entries, then the public sites that they leave out. */
export function knownSites(entries: ForgeSite[]): ForgeSite[] {
  const own = entries.map((it) => ({ ...it, url: new URL(it.url).href.replace(/\/+$/, "") }));
  return [...own, ...PUBLIC_SITES.filter(({ url }) => !own.some((it) => it.url === url))];
}

/** Reads git's forms of an address, user@host:path among them. Undefined for a local folder. */
export function parseRemote(remote: string): URL | undefined {
  const url = remote.includes("://") ? remote : remote.replace(/^([^/:]+):\/?/, "ssh://$1/");
  return URL.canParse(url) && new URL(url).hostname ? new URL(url) : undefined;
}

export const isWebAddress = ({ protocol }: URL): boolean => protocol === "https:" || protocol === "http:";

/** A web address is matched by host and port. SSH has a port of its own, so there the host decides. */
export function projectAt(remote: URL, sites: ForgeSite[]): ForgeProject | undefined {
  const hostname = remote.hostname.toLowerCase();
  for (const site of sites) {
    const web = new URL(site.url);
    const prefix = isWebAddress(remote) ? web.pathname.replace(/\/?$/, "/") : "/";
    const isSame = isWebAddress(remote)
      ? remote.host === web.host || remote.host === `www.${web.host}`
      : ["", "ssh.", "altssh."].some((it) => hostname === it + web.hostname);
    const path = remote.pathname.slice(prefix.length).replace(/(\.git)?\/*$/, "");
    if (isSame && remote.pathname.startsWith(prefix) && path.includes("/")) return { site, path };
  }
  return undefined;
}

/** The project and number in a pull request's web address. */
export function pullRequestAt(address: string, sites: ForgeSite[]): (ForgeProject & { number: number }) | undefined {
  const [, repository, number] =
    /^(https?:\/\/.+?)(?:\/-)?\/(?:pulls?|merge_requests)\/(\d+)(?:[/?#]|$)/i.exec(address) ?? [];
  const url = repository ? parseRemote(repository) : undefined;
  const project = url && projectAt(url, sites);
  return project && { ...project, number: Number(number) };
}

export const isSameProject = (a: ForgeProject, b: ForgeProject): boolean =>
  a.site.url === b.site.url && a.path.toLowerCase() === b.path.toLowerCase();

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
