import { hash, randomBytes, randomInt } from "node:crypto";
import { networkInterfaces } from "node:os";
import { resolve } from "node:path";
import { renderUnicodeCompact } from "uqr";
import * as z from "zod/mini";
import { keyOfCode } from "../../channel/secure-channel.js";
import { Refusal, UsageError } from "../../core/errors.js";
import { plural } from "../../core/format.js";
import { defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { currentConfiguration } from "../../engine/actions/current-project.js";
import { flag, optionalText, text } from "../../engine/actions/fields.js";
import { boolean, number, string } from "../../engine/actions/outputs.js";
import type { App } from "../../engine/app.js";
import { privateSecret, runningHub } from "../../engine/hub-process.js";
import { ONLY } from "../../store/collections.js";
import { privateAddress } from "../../system/private-address.js";
import { columns, localTime, plain } from "../../text/format.js";
import { ensureHub, port } from "../hub/actions.js";
import { actorOf, devicesOf, phoneAccess, revokeDevices } from "./devices.js";
import { DEVICES, PHONE_ACCESS } from "./storage.js";

const CODE_MS = 10 * 60_000;
const PHONE_PORT = 4243;
const OPEN_MS = 15_000;
/** Crockford's base 32. Twenty of these are 100 bits. */
const ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

const webAddress = z.optional(z.string().check(z.regex(/^https?:\/\/[^\s#]+$/, "must start with http:// or https://")));

export const pair = defineAction({
  name: "pair",
  summary: "Pair a phone, on this network or through your relay",
  input: z.object({
    relay: flag("--relay <url>", "your relay", webAddress),
    client: flag("--client <url>", "where you host the phone app, or your proxy's address", webAddress),
    address: flag("--address <ip>", "listen here; the private network's address by default", optionalText),
    port: flag("--port <n>", `${PHONE_PORT} by default`, port),
    cert: flag("--cert <file>", "serve HTTPS with this certificate", optionalText),
    key: flag("--key <file>", "the certificate's private key", optionalText),
    replace: flag("--replace", "revoke the other devices once this one has paired", z._default(z.boolean(), false)),
  }),
  output: z.object({ code: string, link: string, page: string, expiresAt: string }),
  access: LOCAL_ONLY,
  command: { usage: "pair", help: { group: "Screens", example: "baton pair" } },
  unredacted: true,
  async run(input, context) {
    const { app, cwd } = context;
    const { db } = app.store;
    const saved = input.address ? {} : (await currentConfiguration(context)).settings.relay;
    const relay = input.relay ?? saved.url;
    const client = input.client ?? (relay ? saved.client : undefined);
    const earlier = phoneAccess(app);
    if (relay && !client)
      throw new UsageError("A relay needs --client URL: the address at which you host the phone app.");
    if (!input.cert !== !input.key) throw new UsageError("--cert and --key go together.");
    const address = input.address ?? privateAddress(networkInterfaces());
    if (!relay && !address)
      throw new Refusal("This computer is on no private network. Name its address with --address, or use --relay.");

    const code = Array.from({ length: 4 }, () =>
      Array.from({ length: 5 }, () => ALPHABET[randomInt(ALPHABET.length)]).join(""),
    ).join("-");
    const offer = { codeKey: keyOfCode(code), expiresAt: Date.now() + CODE_MS, replace: input.replace };
    const secret = earlier?.relay?.secret ?? randomBytes(32).toString("hex");
    const tls = input.cert && input.key ? { cert: resolve(cwd, input.cert), key: resolve(cwd, input.key) } : {};
    const listener = { address: address as string, port: input.port ?? earlier?.listener?.port ?? PHONE_PORT, ...tls };
    const way = relay ? { relay: { url: relay, secret } } : { listener };
    await ensureHub(context);
    app.store.collection(PHONE_ACCESS).set(ONLY, { ...earlier, ...way, offer, isOpen: false });
    await db.changes
      .until(() => phoneAccess(app)?.isOpen !== false, AbortSignal.timeout(OPEN_MS))
      .catch(() => undefined);
    if (!phoneAccess(app)?.isOpen) {
      if (earlier) app.store.collection(PHONE_ACCESS).set(ONLY, earlier);
      else app.store.collection(PHONE_ACCESS).remove(ONLY);
      throw new Refusal(`Phones cannot reach the hub. ${runningHub(app)?.problems.phone ?? ""}`);
    }
    const page = client ?? `${input.cert ? "https" : "http"}://${listener.address}:${listener.port}/`;
    if (page.startsWith("http:"))
      context.warn(
        "On plain HTTP, encryption stops listeners, but not someone on this network who can alter the page.",
      );
    const route = relay ? `&${new URLSearchParams({ relay, room: hash("sha256", secret) })}` : "";
    return {
      code,
      link: `${page}#pair=${code}${route}`,
      page: route ? `${page}#${route.slice(1)}` : page,
      expiresAt: new Date(offer.expiresAt).toISOString(),
    };
  },
  text: ({ link, page, code }) =>
    `${renderUnicodeCompact(link, { border: 2 })}\n\nScan this, or open ${link}\nOr open ${page} and type ${code}\nIt works once, for ten minutes.`,
});

export const unpair = defineAction({
  name: "unpair",
  summary: "Revoke every device, and stop listening for phones",
  input: z.object({}),
  output: z.object({ revoked: number }),
  access: LOCAL_ONLY,
  command: { usage: "pair --off" },
  run(_input, { app, actor }) {
    app.store.collection(PHONE_ACCESS).remove(ONLY);
    return { revoked: revokeDevices(app, actor, () => true).length };
  },
  text: ({ revoked }) => `Revoked ${plural(revoked, "device")}. Phones can no longer reach the hub.`,
});

export const devices = defineAction({
  name: "devices",
  summary: "List the paired devices, after revoking one if it is named",
  input: z.object({ revoke: z.optional(text) }),
  output: z.array(z.object({ id: string, name: string, expiresAt: string, push: boolean })),
  access: LOCAL_ONLY,
  command: {
    usage: ["devices", "devices revoke <revoke>"],
    help: { group: "Screens", example: "baton devices revoke 1a2b3c4d" },
  },
  run({ revoke }, { app, actor }) {
    if (revoke && revokeDevices(app, actor, ({ id }) => id === revoke).length === 0)
      throw new Refusal(`No device has the id "${revoke}". See: baton devices`);
    return [...devicesOf(app).values()].map(({ id, name, expiresAt, push }) => ({
      id,
      name,
      expiresAt: new Date(expiresAt).toISOString(),
      push: push !== undefined,
    }));
  },
  text: (all) =>
    columns(all.map(({ id, name, expiresAt }) => [id, plain(name), `until ${localTime(expiresAt)}`])) ||
    "No device is paired.",
});

export async function pushKeys(app: App): Promise<{ publicKey: string; privateKey: string }> {
  const { generateVAPIDKeys } = await import("web-push");
  return JSON.parse(privateSecret(app, "push.key", () => JSON.stringify(generateVAPIDKeys())));
}

const pushEndpoint = z.string().check(z.regex(/^(https:\/\/|http:\/\/127\.0\.0\.1:)/, "must be an HTTPS address"));

export const subscribe = defineAction({
  name: "subscribe",
  summary: "Have notifications pushed to this phone. With no subscription, get the key to make one",
  input: z.object({
    subscription: z.optional(z.object({ endpoint: pushEndpoint, keys: z.object({ p256dh: text, auth: text }) })),
  }),
  output: z.object({ publicKey: string }),
  access: ["remote"],
  unredacted: true,
  async run({ subscription: push }, { app, actor }) {
    const [key, device] = [...devicesOf(app)].find(([, it]) => actorOf(it).name === actor.name) ?? [];
    if (key && device && push) app.store.collection(DEVICES).set(key, { ...device, push });
    return { publicKey: (await pushKeys(app)).publicKey };
  },
});
