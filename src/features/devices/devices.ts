import type { Actor } from "../../core/events.js";
import type { App } from "../../engine/app.js";
import { ONLY } from "../../store/collections.js";
import { DEVICES, type Device, PHONE_ACCESS, type PhoneAccess } from "./storage.js";

const DEVICE_MS = 30 * 86_400_000;

export const phoneAccess = ({ store }: App): PhoneAccess | undefined => store.collection(PHONE_ACCESS).get(ONLY);

export function pairingOffer(app: App): PhoneAccess["offer"] {
  const { offer } = phoneAccess(app) ?? {};
  return offer && offer.expiresAt > Date.now() ? offer : undefined;
}

/** By public key. */
export function devicesOf({ store }: App): Map<string, Device> {
  const all = store.collection(DEVICES).entries();
  return new Map(all.filter(([, { expiresAt }]) => expiresAt > Date.now()));
}

export const actorOf = ({ name, id }: Device): Actor => ({ kind: "remote", name: `${name} ${id}`, surface: "phone" });

export function revokeDevices(app: App, actor: Actor, matches: (device: Device) => boolean): Device[] {
  const { db, log } = app.store;
  return db.write(() =>
    [...devicesOf(app)]
      .filter(([, device]) => matches(device))
      .map(([key, device]) => {
        app.store.collection(DEVICES).remove(key);
        log.record({ type: "device.changed", device: actorOf(device).name, how: "revoked" }, actor);
        return device;
      }),
  );
}

/** Uses up the code that the device has proved, unless another was quicker. */
export function admitDevice(app: App, codeKey: string | undefined, key: string, name: string): Device | undefined {
  const { db, log } = app.store;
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
    app.store.collection(PHONE_ACCESS).set(ONLY, { ...phoneAccess(app), offer: undefined });
    app.store.collection(DEVICES).set(key, device);
    log.record({ type: "device.changed", device: actorOf(device).name, how: "paired" }, actorOf(device));
    return device;
  });
}
