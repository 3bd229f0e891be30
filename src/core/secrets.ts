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
  if (/^GIT_CONFIG_KEY|_(FILE|PATH|DIR)$/.test(name)) return false;
  return /(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_|$)/i.test(name);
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

/** Starts the placeholder that takes the place of a secret. */
export const REDACTED_MARK = "[redacted ";

// One table serves both redaction and the scan of a diff. Redaction runs inside write transactions, so it is synchronous.
const FORMATS: Record<string, RegExp> = {
  "private key":
    /-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:(?:[\s+]|\\[nr]|(?<=\n)-)*[A-Za-z0-9+/=]{16,}|(?:[\s+]|\\[nr]|(?<=\n)-){0,200}[A-Za-z0-9+/=]{0,15}(?:[\s+]|\\[nr]|(?<=\n)-){0,200}-----END [A-Z ]*-----){0,200}/,
  "Anthropic key": /\bsk-ant-[\w-]{20,}/,
  "OpenAI key": /\bsk-(?:(?:proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{32,})/,
  "Google key": /\bAIza[\w-]{35}|\bya29\.[\w-]{30,}/,
  "AWS key": /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
  "GitHub token": /\bgh[pousr]_[A-Za-z0-9]{36,}|\bgithub_pat_\w{40,}/,
  "GitLab token": /\bglpat-[\w-]{20,}/,
  "npm token": /\bnpm_[A-Za-z0-9]{36}\b/,
  "PyPI token": /\bpypi-AgE[\w-]{40,}/,
  "Hugging Face token": /\bhf_[A-Za-z]{34}\b/,
  "Slack token": /\bxox[abeprs]-[\w-]{10,}|hooks\.slack\.com\/services\/T\w+\/B\w+\/\w+/,
  "Stripe key": /\b[sr]k_live_[A-Za-z0-9]{16,}/,
  "SendGrid key": /\bSG\.[\w-]{22}\.[\w-]{43}/,
  "Atlassian token": /\bATATT3[\w=-]{40,}/,
  "Telegram token": /(?<!\d)\d{8,10}:[\w-]{35}(?![\w-])/,
  "signed token": /(?<![\w-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}/,
  "bearer token": /(?<=\b[Bb]earer )(?=[\w.~+/-]{0,99}\d)[\w.~+/-]{20,}=*/,
  "password in an address":
    /(?<=:\/\/[\w.%-]{1,64}:)(?![$<{%*[]|(?:pass(?:word)?|secret|postgres|test)@)[^ \t-\r/@"'`]{6,128}(?=@)/,
  "assigned secret":
    /(?<=(?:[Kk]ey|KEY|[Tt]oken|TOKEN|[Ss]ecret|SECRET|[Pp]assword|PASSWORD)["']? ?[:=] ?["']?)(?=[\w+/-]{0,99}\d[\w+/-]{0,99}\d[\w+/-]{0,99}\d)(?=[\w+/-]{0,99}[A-Z])(?=[\w+/-]{0,99}[a-z])[\w+/-]{20,}=*(?![\w+/(.-])/,
};

const KINDS = Object.keys(FORMATS);
const GROUPS = Object.values(FORMATS).map(({ source }) => `(${source})`);
const ANY_FORMAT = new RegExp(GROUPS.join("|"), "g");

/** These formats start with no fixed text, so they are tried at every position. What they need is quicker to find. */
const CLUES: Record<string, RegExp> = {
  "Telegram token": /:[\w-]{35}/,
  "bearer token": /earer /,
  "password in an address": /:\/\/[\w.%-]{1,64}:/,
  "assigned secret": /[:=] ?["']?[\w+/-]{20}/,
};

/** Over a long text with no secret, this is several times quicker than `ANY_FORMAT`. */
function hasAnyFormat(text: string): boolean {
  return Object.entries(FORMATS).some(([kind, format]) => (CLUES[kind]?.test(text) ?? true) && format.test(text));
}

/** No format is shorter. */
const MIN_CHARS = 8;

export interface Secret {
  kind: string;
  value: string;
  /** Where it starts in the text. */
  index: number;
}

function bytesOf(text: string): string {
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
}

/** Knows secrets by their format, and by their value once it has seen them in the environment or a .env file. */
export class Secrets {
  readonly #known = new Map<string, string>();

  constructor(env: Record<string, string | undefined> = {}) {
    this.learn(env);
  }

  learn(variables: Record<string, string | undefined>): void {
    for (const [name, value = ""] of Object.entries(variables)) {
      // A word, a number or a path would turn up in ordinary text.
      const isDistinct = value.length >= MIN_CHARS && !/^([a-z]+|\d+|[/~].*)$/.test(value);
      if (!isDistinct || !isSecretName(name)) continue;
      this.#known.set(value, name);
      // Files are scanned as bytes, one character for each.
      if (/[^ -~]/.test(value)) this.#known.set(bytesOf(value), name);
    }
  }

  /** Every occurrence, in order. */
  find(text: string): Secret[] {
    const found: Secret[] = [];
    for (const match of hasAnyFormat(text) ? text.matchAll(ANY_FORMAT) : []) {
      const [value, ...groups] = match;
      const kind = KINDS[groups.findIndex(Boolean)] as string;
      if (!this.#known.has(value)) found.push({ kind, value, index: match.index });
    }
    for (const [value, kind] of this.#known) {
      for (let index = text.indexOf(value); index !== -1; index = text.indexOf(value, index + value.length))
        found.push({ kind, value, index });
    }
    return found.sort((a, b) => a.index - b.index);
  }

  /** Replaces the secrets in a text, and keeps the number of its lines. */
  redactLines(text: string): string {
    let [result, done] = ["", 0];
    for (const { kind, value, index } of this.find(text)) {
      const end = index + value.length;
      if (end <= done) continue;
      const lineBreaks = text.slice(Math.max(index, done), end).replace(/[^\n]+/g, "");
      result += `${text.slice(done, index)}${REDACTED_MARK}${kind}]${lineBreaks}`;
      done = end;
    }
    return result + text.slice(done);
  }

  /** A copy of any JSON value with its secrets replaced. */
  redact<T>(value: T): T {
    if (typeof value === "string") return (value.length < MIN_CHARS ? value : this.#redactText(value)) as T;
    if (Array.isArray(value)) return value.map((item) => this.redact(item)) as T;
    if (typeof value !== "object" || value === null) return value;
    const copy = { ...value };
    // Most fields of a task's view are empty, and a list has thousands of them.
    for (const key in copy) if (copy[key]) copy[key] = this.redact(copy[key]);
    return copy;
  }

  #redactText(text: string): string {
    let known = text;
    this.#known.forEach((name, value) => {
      if (known.includes(value)) known = known.replaceAll(value, `${REDACTED_MARK}${name}]`);
    });
    return known.replace(ANY_FORMAT, (_, ...groups) => `${REDACTED_MARK}${KINDS[groups.findIndex(Boolean)]}]`);
  }
}

/** How much of a text that is still being written can be shown, since its end may be the start of a secret. */
export function settledLength(text: string): number {
  const key = text.lastIndexOf("-----BEGIN ");
  if (key !== -1 && !/-----END [A-Z ]*-----/.test(text.slice(key))) return key;
  const lastWord = /(\S+ ?[:=] ?|[Bb]earer )?[!-~]*$/.exec(text.slice(-400))?.[0] ?? "";
  return text.length - lastWord.length;
}
