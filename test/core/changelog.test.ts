import { expect, test } from "vitest";
import { parseFeed } from "../../src/agents/changelog.js";

const BODY = `### Fixed

- A long note that goes
  on with \`--resume\`
  * A nested note

\`\`\`md
## 9.9.9
- An example
\`\`\`
`;
const NOTES = [
  { text: "A long note that goes on with `--resume`", matters: true },
  { text: "A nested note", matters: false },
];

test.for(["\n", "\r\n"])("a changelog's notes are read whole, and its code blocks are not, with %j", (ending) => {
  const changelog = `# Changelog\n\n## Unreleased\n- Soon\n\n## 1.9.0\n- Old\n\n## [1.10.0] - 2026-01-02\n${BODY}`;
  expect(parseFeed(changelog.replaceAll("\n", ending))).toEqual([
    { version: "1.10.0", notes: NOTES },
    { version: "1.9.0", notes: [{ text: "Old", matters: false }] },
  ]);
});

test("GitHub's releases are read in the same way, less the prereleases", () => {
  const releases = [
    { tag_name: "v2.1.0-alpha.1", body: "- Early", prerelease: true },
    { tag_name: "rust-v2.0.0", body: BODY },
    { tag_name: "v1.0.0", body: null },
  ];
  expect(parseFeed(JSON.stringify(releases))).toEqual([
    { version: "2.0.0", notes: NOTES },
    { version: "1.0.0", notes: [] },
  ]);
});
