export const FORGE_TYPES = ["github", "gitlab", "gitea", "forgejo"] as const;

/** A code host. GitLab's merge requests are called pull requests here too. */
export interface ForgeSite {
  type: (typeof FORGE_TYPES)[number];
  /** Its web address, with no final slash. */
  url: string;
  tokenEnv?: string;
}
