import { randomBytes } from "node:crypto";
import * as z from "zod/mini";
import { defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { boolean, describeFlowOutput, string, stringOrNull } from "../../engine/actions/outputs.js";
import type { App } from "../../engine/app.js";
import { privateSecret } from "../../engine/hub-process.js";
import { ensureHub } from "../hub/actions.js";

/** It opens only the handoff routes, so a worker cannot approve its own requests. */
export const handoffToken = (app: App): string =>
  privateSecret(app, "handoff.token", () => randomBytes(32).toString("base64url"));

export const openHandoffs = defineAction({
  name: "open-handoffs",
  summary: "Print the address and token with which an outside worker hands work over",
  input: z.object({}),
  output: z.object({ url: string, token: string }),
  access: LOCAL_ONLY,
  command: {
    usage: "handoff",
    help: {
      group: "Other tools and machines",
      example: 'baton handoff "Add a cache" --done "The interface" --remaining "Eviction"',
      summary: "Offer the work here to your phone or Telegram; alone, print the address for outside workers",
    },
  },
  needsOwnProcess: true,
  unredacted: true,
  run: async (_input, context) => ({
    url: `http://127.0.0.1:${(await ensureHub(context)).port}/handoff`,
    token: handoffToken(context.app),
  }),
  text: ({ url, token }) => `BATON_HANDOFF_URL=${url}\nBATON_HANDOFF_TOKEN=${token}`,
});

describeFlowOutput(() => {
  const status = z.enum(["busy", "completed", "expired"]);
  const handoff = z.object({
    worker: string,
    status,
    progress: stringOrNull,
    bundle: z.nullable(z.looseObject({})),
    taken: boolean,
  });
  return {
    summary: { handoff: z.nullable(handoff) },
    requests: { handoff: { about: z.enum(["offer", "approval"]), details: string } },
  };
});
