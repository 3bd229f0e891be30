import { expect, test } from "vitest";
import { isNewer } from "../../src/core/version.js";

test.for([
  ["2.10.0", "2.9.0"],
  ["2.0.0", "2.0.0-beta"],
  ["2.0.0-beta.10", "2.0.0-beta.2"],
  ["2.0.1-beta", "2.0.0"],
])("%s is newer than %s", ([newer, older]) => {
  expect([isNewer(newer, older), isNewer(older, newer), isNewer(newer, newer)]).toEqual([true, false, false]);
});
