import type { networkInterfaces } from "node:os";

/** A home network's address comes before a container's or a VPN's. */
export function privateAddress(interfaces: ReturnType<typeof networkInterfaces>): string | undefined {
  const ranges = [/^192\.168\./, /^10\./, /^172\.(1[6-9]|2\d|3[01])\./];
  const addresses = Object.entries(interfaces)
    .filter(([name]) => !/^(docker|br-|veth|virbr|u?tun)/.test(name))
    .flatMap(([, all = []]) => all);
  return ranges.flatMap((range) => addresses.filter(({ address }) => range.test(address)))[0]?.address;
}
