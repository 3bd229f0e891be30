import { perInstallation, perTask } from "../../store/collections.js";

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

export const PHONE_ACCESS = perInstallation<PhoneAccess>("phone");
/** By public key. */
export const DEVICES = perInstallation<Device>("device");
/** By "TASK on DEVICE": the last alert that was pushed. */
export const PUSHED_ALERTS = perTask<string>("cursor");
