// Writes the reference pages from the definitions of the commands and settings.
import { writeFileSync } from "node:fs";
import { commandsPage } from "./commands.js";
import { settingsPage } from "./settings.js";

writeFileSync(new URL("../../docs/commands.md", import.meta.url), commandsPage());
writeFileSync(new URL("../../docs/settings.md", import.meta.url), settingsPage());
