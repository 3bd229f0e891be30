import { once } from "node:events";
import type { Server } from "node:http";
import { createAdaptorServer } from "@hono/node-server";
import type { Context } from "../../actions/action.js";
import { withLoginShell } from "../../actions/hub.js";
import { keepWatching } from "../../actions/live.js";
import { messageOf, Refusal } from "../../domain/errors.js";
import { configurationFor } from "../../runner/configuration.js";
import { type HubRecord, keepHubOnFile, runningHub, thisBuild } from "../../runner/hub-process.js";
import { logFault } from "../../runner/installation.js";
import { thisProcess } from "../../system/process-table.js";
import { servePhones } from "../phone/service.js";
import { createApi } from "./api.js";
import { serveNodes } from "./nodes.js";
import type { Service } from "./service.js";

/** Serves every surface that listens, until the context's signal aborts. Killing it disturbs no run. */
export async function runHub(caller: Context, port: number, onReady: () => void): Promise<void> {
  const { configFile } = caller;
  const baton = await withLoginShell(caller);
  const { db, repoData } = baton.store;
  // The services must also end when the hub fails, as it does on losing its database.
  const closing = new AbortController();
  const signal = AbortSignal.any([caller.signal, closing.signal]);
  const context: Context = {
    ...caller,
    baton,
    signal,
    cwd: baton.home.root,
    actor: { ...caller.actor, surface: "web" },
  };
  const record: HubRecord = { process: thisProcess(), port, build: thisBuild(), configFile, problems: {} };
  function refuseIfRunning(): void {
    const other = runningHub(baton);
    if (other) throw new Refusal(`A hub is already running on port ${other.port}. To stop it: baton serve --stop`);
  }

  refuseIfRunning();
  const configuration = configurationFor(baton, { repo: context.cwd, configFile });
  const server = createAdaptorServer({
    fetch: createApi(context, record.build).fetch,
    overrideGlobalObjects: false,
  }) as Server;
  await once(server.listen(port, "127.0.0.1"), "listening");
  try {
    db.write(() => {
      refuseIfRunning();
      repoData.set("", "hub", record);
      keepHubOnFile(baton.home, record);
    });
    onReady();
    const services: Record<string, Service> = { phone: servePhones, nodes: serveNodes };
    if (configuration.settings.telegram.allowedUserIds.length > 0)
      services.telegram = (await import("../telegram/bot.js")).serveTelegram;
    for (const [name, serve] of Object.entries(services)) {
      const report = (problem: string | undefined): void => {
        if (record.problems[name] === problem) return;
        if (problem) record.problems[name] = baton.secrets.redact(problem);
        else delete record.problems[name];
        if (problem) context.warn(`${name}: ${record.problems[name]}`);
        repoData.set("", "hub", record);
      };
      serve({ context, configuration, report }).catch(
        (error) => context.signal.aborted || report(`${messageOf(error)} ${logFault(baton.home, error)}`),
      );
    }
    await keepWatching(context, () => undefined);
  } finally {
    closing.abort();
    server.close().closeAllConnections();
  }
}
