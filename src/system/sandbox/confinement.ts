/** What a confined command may see and change. Everything else is read-only, and there is no network. */
export interface Confinement {
  writable: string[];
  /** Exceptions inside the writable folders. */
  readOnly: string[];
  hidden: string[];
  /** Readable even if they lie in a hidden or a temporary folder. */
  needed: string[];
  /** The command's own temporary folder. */
  temp: string;
  /** Names of variables that it must not see. */
  withheld: string[];
  /** Set inside it only. */
  variables?: Record<string, string>;
  /** Where the sandbox's own program is looked for. */
  path?: string;
  /** The one way out, to the allowed hosts. */
  proxy?: { socket: string; port: number };
}

/** Tools keep caches in the home folder, which is read-only. Sharing the real ones would let a command poison them. */
export function environmentIn(temp: string, proxyPort: number | undefined): Record<string, string> {
  const proxy = `http://127.0.0.1:${proxyPort}`;
  const local = "localhost,127.0.0.1,::1";
  return {
    TMPDIR: temp,
    XDG_CACHE_HOME: `${temp}/.cache`,
    GOCACHE: `${temp}/.cache/go-build`,
    npm_config_cache: `${temp}/.cache/npm`,
    npm_config_update_notifier: "false",
    ...(proxyPort && { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, http_proxy: proxy, https_proxy: proxy }),
    ...(proxyPort && { NO_PROXY: local, no_proxy: local }),
  };
}
