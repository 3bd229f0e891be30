import { once } from "node:events";
import type { Server } from "node:http";
import { createAdaptorServer } from "@hono/node-server";
import { messageOf, Refusal } from "../../core/errors.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { watchChanges } from "../../engine/actions/live.js";
import { logError } from "../../engine/app.js";
import { configurationFor } from "../../engine/configuration.js";
import { keepHubOnFile, runningHub, thisBuild } from "../../engine/hub-process.js";
import { HUB, type HubRecord } from "../../engine/storage.js";
import { withLoginShell } from "../../features/hub/actions.js";
import { ONLY } from "../../store/collections.js";
import { thisProcess } from "../../system/process-table.js";
import { servePhones } from "../phone/service.js";
import { createApi } from "./api.js";
import { pollPullRequests, type Service, serveNodes } from "./services.js";

/** Serves every surface that listens, until the context's signal aborts. Killing it disturbs no run. */
export async function runHub(caller: ActionContext, port: number, onReady: () => void): Promise<void> {
  const { configFile } = caller;
  const app = await withLoginShell(caller);
  const { db } = app.store;
  // The services must also end when the hub fails, as it does on losing its database.
  const closing = new AbortController();
  const signal = AbortSignal.any([caller.signal, closing.signal]);
  const context: ActionContext = {
    ...caller,
    app,
    signal,
    cwd: app.home.root,
    actor: { ...caller.actor, surface: "web" },
  };
  const record: HubRecord = { process: thisProcess(), port, build: thisBuild(), configFile, problems: {} };
  function refuseIfRunning(): void {
    const other = runningHub(app);
    if (other) throw new Refusal(`A hub is already running on port ${other.port}. To stop it: baton serve --stop`);
  }

  refuseIfRunning();
  const configuration = configurationFor(app, { repo: context.cwd, configFile });
  const server = createAdaptorServer({
    fetch: createApi(context, record.build).fetch,
    overrideGlobalObjects: false,
  }) as Server;
  await once(server.listen(port, "127.0.0.1"), "listening");
  try {
    db.write(() => {
      refuseIfRunning();
      app.store.collection(HUB).set(ONLY, record);
      keepHubOnFile(app.home, record);
    });
    onReady();
    const services: Record<string, Service> = {
      phone: servePhones,
      nodes: serveNodes,
      "pull requests": pollPullRequests,
    };
    if (configuration.settings.telegram.allowedUserIds.length > 0)
      services.telegram = (await import("../telegram/bot.js")).serveTelegram;
    for (const [name, serve] of Object.entries(services)) {
      const report = (problem: string | undefined): void => {
        if (record.problems[name] === problem) return;
        if (problem) record.problems[name] = app.secrets.redact(problem);
        else delete record.problems[name];
        if (problem) context.warn(`${name}: ${record.problems[name]}`);
        app.store.collection(HUB).set(ONLY, record);
      };
      serve({ context, configuration, report }).catch(
        (error) => context.signal.aborted || report(`${messageOf(error)} ${logError(app.home, error)}`),
      );
    }
    await watchChanges(context, () => undefined);
  } finally {
    closing.abort();
    server.close().closeAllConnections();
  }
}
