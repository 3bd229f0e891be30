import { BlockList } from "node:net";
import type { networkInterfaces } from "node:os";

function subnet(network: string, prefix: number): BlockList {
  const list = new BlockList();
  list.addSubnet(network, prefix);
  return list;
}

/** A home network's address comes before a container's or a VPN's. */
export function privateAddress(interfaces: ReturnType<typeof networkInterfaces>): string | undefined {
  const ranges = [subnet("192.168.0.0", 16), subnet("10.0.0.0", 8), subnet("172.16.0.0", 12)];
  const addresses = Object.entries(interfaces)
    .filter(([name]) => !/^(docker|br-|veth|virbr|u?tun)/.test(name))
    .flatMap(([, all = []]) => all);
  return ranges.flatMap((range) => addresses.filter(({ address }) => range.check(address)))[0]?.address;
}
