const FOLDERS =
  /(^|\/)\.(ssh|aws|gnupg|azure|kube|password-store)(\/|$)|(^|\/)\.config\/(gcloud|gh|glab-cli|tea|op)(\/|$)/i;
const FILES =
  /(^|\/)(\.netrc|\.pgpass|\.git-credentials|\.pypirc|\.vault-token|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|[^/]*\.(p12|pfx|keystore))$/i;
/** What tools call the sign-in that they keep in their own dot folder. */
const SIGN_INS = /(^|\/)\.(docker\/config|[\w-]+\/(\.credentials|auth|oauth_creds))\.json$/i;
const SYSTEM = /^\/etc\/g?shadow-?$|^\/proc\/[^/]+\/(task\/[^/]+\/)?environ$/;
const ENV_FILE = /(^|\/)\.env(\.[^/]*)?$/i;
const ENV_TEMPLATE = /\.(example|sample|template|dist|defaults)$/i;

/** Whether a file is, by its name, one that holds keys or passwords. */
export function isCredentialPath(path: string): boolean {
  if (ENV_FILE.test(path)) return !ENV_TEMPLATE.test(path);
  return [FOLDERS, FILES, SIGN_INS, SYSTEM].some((pattern) => pattern.test(path));
}

/** Whether a variable or setting is, by its name, one that holds a key or password. */
export function isSecretName(name: string): boolean {
  return (
    /(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_|$)/i.test(name) &&
    !/^GIT_CONFIG_KEY|_(FILE|PATH|DIR)$/.test(name)
  );
}

/** Where, in a home folder, credentials are kept. Each agent's definition adds its own. */
export const HOME_CREDENTIALS =
  `.ssh .aws .gnupg .azure .kube .password-store .docker .config/gcloud .config/gh .config/glab-cli .config/tea .config/op .netrc
  .pgpass .git-credentials .pypirc .vault-token .env .cargo/credentials.toml .local/share/keyrings Library/Keychains`.split(
    /\s+/,
  );

/** The environment for tools and hooks. */
export function withoutSecrets<Value>(env: Record<string, Value>): Record<string, Value> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isSecretName(name)));
}
