import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "jsonc-parser";
import { expect, test } from "vitest";
import { commandsPage } from "../../scripts/docs/commands.js";
import { settingsPage } from "../../scripts/docs/settings.js";
import { settingsFile, USER_ONLY } from "../../src/config/settings.js";
import { buildProgram } from "../../src/surfaces/cli/program.js";
import { ROOT } from "../support/environment.js";
import { codeBlocksOf, tokensOf } from "../support/manual.js";

const read = (file: string): string => readFileSync(join(ROOT, file), "utf8");

function filesIn(folder: string, ending: string, recursive = false): string[] {
  const names = readdirSync(join(ROOT, folder), { recursive }) as string[];
  return names.filter((name) => name.endsWith(ending)).map((name) => join(folder, name));
}

const DOCS = filesIn("docs", ".md");
const PAGES = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", ...DOCS].filter((it) => existsSync(join(ROOT, it)));

function localLinksOf(page: string): { file: string; anchor?: string }[] {
  const targets = tokensOf(page).flatMap((it) => (it.type === "link" || it.type === "image" ? it.href : []));
  return targets
    .filter((target) => !URL.canParse(target))
    .map((target) => {
      const [path, anchor] = target.split("#");
      return { file: path ? join(dirname(page), path) : page, anchor };
    });
}

/** As GitHub makes them from headings. */
function anchorsOf(page: string): string[] {
  const headings = tokensOf(page).flatMap((it) => (it.type === "heading" ? it.text.toLowerCase() : []));
  return headings.map((text) => text.replace(/[^\w -]/g, "").replaceAll(" ", "-"));
}

test.for([
  ["docs/commands.md", commandsPage],
  ["docs/settings.md", settingsPage],
] as const)("%s matches the definitions", ([file, generate]) => {
  expect(read(file), `${file} is stale. Run \`npm run docs\` and commit the result`).toBe(generate());
});

test("every link leads to a file, and to a heading in it", () => {
  const anchors = new Map(PAGES.map((page) => [page, anchorsOf(page)]));
  const broken = PAGES.flatMap((page) =>
    localLinksOf(page)
      .filter(({ file, anchor }) => (anchor ? !anchors.get(file)?.includes(anchor) : !existsSync(join(ROOT, file))))
      .map((link) => ({ page, ...link })),
  );
  expect(broken).toEqual([]);
});

test("the index lists every page", () => {
  const listed = ["docs/README.md", ...localLinksOf("docs/README.md").map(({ file }) => file)];
  expect(DOCS.filter((page) => !listed.includes(page))).toEqual([]);
});

test("every baton command in the docs exists, with the options that it is given", () => {
  const program = buildProgram([]);
  const samples = PAGES.flatMap(tokensOf).flatMap((it) => (it.type === "codespan" || it.lang === "sh" ? it.text : []));
  const lines = samples.flatMap((text) => text.split("\n")).filter((line) => /^baton [a-z]/.test(line));
  expect(lines).toContain("baton batch TODO.md --land --budget 5");
  const wrong = lines.filter((line) => {
    const [own] = line.replace(/"[^"]*"|'[^']*'/g, "TEXT").split(/ (?:--|#|\|) /);
    const [, name, ...words] = own.split(/ +/);
    const command = program.commands.find((it) => [it.name(), ...it.aliases()].includes(name));
    const known = ["--help", ...[...program.options, ...(command?.options ?? [])].map(({ long }) => long)];
    return !command || words.some((word) => word.startsWith("--") && !known.includes(word));
  });
  expect(wrong).toEqual([]);
});

test("every recipe's settings are valid in a repository's file", () => {
  const files = codeBlocksOf("docs/recipes.md").flatMap(({ lang, text }) => (lang === "json" ? parse(text) : []));
  expect(files).toHaveLength(5);
  for (const file of files) {
    expect(settingsFile.safeParse(file).error).toBeUndefined();
    expect(USER_ONLY.filter((key) => key in file)).toEqual([]);
  }
});

test("every message that the troubleshooting page quotes is in the source", () => {
  const sources = filesIn("src", ".ts", true).map(read);
  const quoted = tokensOf("docs/troubleshooting.md").flatMap((token) => {
    if (token.type === "table") return token.rows.map(([message]) => message.tokens[0].text);
    return token.type === "blockquote" ? token.text : [];
  });
  expect(quoted).toContain("It has used up its budget.");
  const isInSource = (message: string): boolean =>
    sources.some((source) => message.split("…").every((part) => source.includes(part)));
  expect(quoted.filter((message) => !isInSource(message))).toEqual([]);
});
