import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commandsPage } from "../../scripts/docs/commands.js";
import { settingsPage } from "../../scripts/docs/settings.js";
import { ROOT } from "../support/environment.js";

const read = (file: string): string => readFileSync(join(ROOT, file), "utf8");

test.for([
  ["docs/commands.md", commandsPage],
  ["docs/settings.md", settingsPage],
] as const)("%s matches the definitions", ([file, generate]) => {
  expect(read(file), `${file} is stale. Run \`npm run docs\` and commit the result`).toBe(generate());
});
