import { expect, test } from "vitest";
import { privateAddress } from "../../src/system/private-address.js";

test.for([
  [["fe80::1", "172.15.255.255", "172.32.0.1", "192.169.0.1"], undefined],
  [["fe80::1", "172.31.0.1"], "172.31.0.1"],
  [["172.16.0.1", "10.0.0.1"], "10.0.0.1"],
  [["10.0.0.1", "192.168.0.1"], "192.168.0.1"],
])("of %j, the private address is %s", ([addresses, expected]) => {
  expect(privateAddress({ eth0: addresses.map((address) => ({ address })) })).toBe(expected);
});
