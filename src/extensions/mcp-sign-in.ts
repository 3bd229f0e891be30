import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { auth, type OAuthClientProvider } from "@modelcontextprotocol/client";
import { readTextFile, replaceTextFile } from "../config/text-file.js";
import { messageOf, Refusal } from "../core/errors.js";
import { fetchFor } from "../system/network.js";
import { realFolder } from "../system/paths.js";
import type { ExtensionRuntime } from "./extension.js";

const SIGN_IN_MS = 5 * 60_000;

type Tokens = Parameters<OAuthClientProvider["saveTokens"]>[0];
type Client = Awaited<ReturnType<OAuthClientProvider["clientInformation"]>>;

interface SignIn {
  redirectUrl: string;
  client?: Client;
  tokens?: Tokens;
}

interface SignInStore {
  load(): SignIn;
  save(signIn: SignIn): void;
}

/** By address, so that a project cannot get a token by giving another server the same name. */
const fileFor = (url: string, folder: string): string =>
  join(folder, `${createHash("sha256").update(url).digest("hex").slice(0, 32)}.json`);

function providerFor({ load, save }: SignInStore, redirect: (url: URL) => void): OAuthClientProvider {
  const { redirectUrl } = load();
  let verifier = "";
  return {
    redirectUrl,
    clientMetadata: {
      client_name: "Baton",
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    clientInformation: () => load().client,
    saveClientInformation: (client) => save({ ...load(), client }),
    tokens: () => load().tokens,
    saveTokens: (tokens) => save({ ...load(), tokens }),
    redirectToAuthorization: redirect,
    saveCodeVerifier(given) {
      verifier = given;
    },
    codeVerifier: () => verifier,
  };
}

/** Refreshes the tokens of an earlier sign-in, if there was one. The file is read each time, since other runs refresh too. */
export function storedSignIn(url: string, folder: string | undefined): OAuthClientProvider | undefined {
  const file = folder && fileFor(url, folder);
  if (!file || readTextFile(file) === undefined) return undefined;
  const store: SignInStore = {
    load: () => JSON.parse(readTextFile(file) ?? "{}"),
    save: (signIn) => replaceTextFile(file, JSON.stringify(signIn)),
  };
  return providerFor(store, () => undefined);
}

/** Has the person sign in at the page that `show` is given, and keeps the tokens. */
export async function signIn(
  serverUrl: string,
  runtime: ExtensionRuntime,
  show: (page: string) => void,
): Promise<void> {
  const signal = AbortSignal.any([runtime.signal, AbortSignal.timeout(SIGN_IN_MS)]);
  const state = randomUUID();
  const server = createServer((request, response) => {
    const answer = new URL(request.url ?? "", "http://localhost").searchParams;
    if (answer.get("state") !== state) return void response.writeHead(404).end();
    response
      .setHeader("content-type", "text/plain")
      .end("You can close this page and go back to Baton.\n", () => server.emit("answer", answer));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  let draft: SignIn = { redirectUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback` };
  const store: SignInStore = {
    load: () => draft,
    save(changed) {
      draft = changed;
    },
  };
  const provider = { ...providerFor(store, (page) => show(page.href)), state: () => state };
  const options = { serverUrl, fetchFn: fetchFor(runtime.env) };
  try {
    const [[answer]] = await Promise.all([once(server, "answer", { signal }), auth(provider, options)]);
    const authorizationCode = answer.get("code");
    if (!authorizationCode)
      throw new Error(answer.get("error_description") ?? answer.get("error") ?? "no code came back");
    await auth(provider, { ...options, authorizationCode, iss: answer.get("iss") ?? undefined });
    replaceTextFile(fileFor(serverUrl, realFolder(runtime.signInFolder as string)), JSON.stringify(draft));
  } catch (error) {
    throw new Refusal(`The sign-in did not finish: ${signal.aborted ? "nobody answered" : messageOf(error)}`);
  } finally {
    server.close().closeAllConnections();
  }
}
