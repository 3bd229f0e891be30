import type { Actor } from "../../core/events.js";
import type { App } from "../../engine/app.js";

const DEVICE_MS = 30 * 86_400_000;

export interface Device {
  /** The start of its public key. */
  id: string;
  name: string;
  pairedAt: number;
  expiresAt: number;
  push?: { endpoint: string; keys: { p256dh: string; auth: string } };
}

/** How phones reach the hub, and the pairing that is on offer. */
export interface PhoneAccess {
  listener?: { address: string; port: number; cert?: string; key?: string };
  relay?: { url: string; secret: string };
  offer?: { codeKey: string; expiresAt: number; replace: boolean };
  /** Set by the hub once phones can reach it this way. */
  isOpen?: boolean;
}

export const phoneAccess = ({ store }: App): PhoneAccess | undefined => store.repoData.get<PhoneAccess>("", "phone");

export function pairingOffer(app: App): PhoneAccess["offer"] {
  const { offer } = phoneAccess(app) ?? {};
  return offer && offer.expiresAt > Date.now() ? offer : undefined;
}

/** By public key. */
export function devicesOf({ store }: App): Map<string, Device> {
  return new Map(store.repoData.all<Device>("device").filter(([, { expiresAt }]) => expiresAt > Date.now()));
}

export const actorOf = ({ name, id }: Device): Actor => ({ kind: "remote", name: `${name} ${id}`, surface: "phone" });

export function revokeDevices(app: App, actor: Actor, matches: (device: Device) => boolean): Device[] {
  const { db, repoData, log } = app.store;
  return db.write(() =>
    [...devicesOf(app)]
      .filter(([, device]) => matches(device))
      .map(([key, device]) => {
        repoData.remove(key, "device");
        log.record({ type: "device.changed", device: actorOf(device).name, how: "revoked" }, actor);
        return device;
      }),
  );
}

/** Uses up the code that the device has proved, unless another was quicker. */
export function admitDevice(app: App, codeKey: string | undefined, key: string, name: string): Device | undefined {
  const { db, repoData, log } = app.store;
  return db.write(() => {
    const offer = pairingOffer(app);
    if (!offer || offer.codeKey !== codeKey) return undefined;
    const device = {
      id: key.slice(0, 8),
      name: name.replace(/[^\w -]/g, "").slice(0, 30) || "Phone",
      pairedAt: Date.now(),
      expiresAt: Date.now() + DEVICE_MS,
    };
    if (offer.replace) revokeDevices(app, actorOf(device), () => true);
    repoData.set("", "phone", { ...phoneAccess(app), offer: undefined });
    repoData.set(key, "device", device);
    log.record({ type: "device.changed", device: actorOf(device).name, how: "paired" }, actorOf(device));
    return device;
  });
}
