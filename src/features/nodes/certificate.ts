import { execFile } from "node:child_process";
import { generateKeyPairSync, X509Certificate } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { BlockList, isIPv6 } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { messageOf, Refusal } from "../../core/errors.js";
import type { App } from "../../engine/app.js";
import type { Broker, KeyPair } from "./storage.js";

/** Nodes know it by its bytes, so an expiry would only cut them off one day. */
const VALID_DAYS = 36_500;

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export function staysOnThisMachine(host: string): boolean {
  const address = host.replace(/^\[(.*)\]$/, "$1");
  return address.toLowerCase() === "localhost" || LOOPBACK.check(address, isIPv6(address) ? "ipv6" : "ipv4");
}

/** A server can listen on 0.0.0.0 or ::, but to a node either means its own machine. */
export const isWildcard = (host: string): boolean => /^\[?[0.:]+\]?$/.test(host);

/** A server that other machines could already reach stays as it is, since its nodes would be cut off. */
export function encryptsByDefault(host: string, earlier?: Pick<Broker, "host" | "selfSigned">): boolean {
  if (earlier?.selfSigned) return true;
  return !staysOnThisMachine(host) && (!earlier || staysOnThisMachine(earlier.host));
}

/** Node reads certificates but cannot make one. */
export async function makeCertificate({ home, env }: App): Promise<KeyPair> {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const key = privateKey.export({ type: "pkcs8", format: "pem" }).toString();
  const folder = mkdtempSync(join(home.private, "certificate-"));
  try {
    writeFileSync(join(folder, "key"), key);
    // The system's settings would add what they like, and an invitation must carry it all.
    writeFileSync(join(folder, "settings"), "[req]\ndistinguished_name = name\n[name]\n");
    const args = ["req", "-new", "-x509", "-sha256", "-config", "settings", "-key", "key", "-subj", "/CN=baton"];
    const { stdout } = await promisify(execFile)("openssl", [...args, "-days", String(VALID_DAYS)], {
      cwd: folder,
      env: { PATH: env.PATH },
    });
    return { cert: new X509Certificate(stdout).toString(), key };
  } catch (error) {
    throw new Refusal(
      `openssl could not make the server's certificate: ${messageOf(error).trim()}\n` +
        "Install openssl, give --cert and --key, or on a network that you trust add --plain.",
    );
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** As the path of the address in an invitation. */
export const encodeCertificate = (cert: string): string => new X509Certificate(cert).raw.toString("base64url");

export function decodeCertificate(encoded: string): string {
  try {
    return new X509Certificate(Buffer.from(encoded, "base64url")).toString();
  } catch {
    throw new Refusal("The certificate at the end of the address is damaged. Copy the whole line of the invitation.");
  }
}
