import { join } from "node:path";
import { expect, test } from "vitest";
import { findingsAsComments } from "../../src/features/review/steps.js";
import { commitFiles, createRepository } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";

test("a finding finds its file however the path is written", async () => {
  const root = createRepository(join(scratchFolder(), "repo"));
  commitFiles(root, { "src/a.js": "one\ntwo\n", "a.js": "other\n" });
  const repository = { root, gitDir: join(root, ".git"), commonDir: join(root, ".git") };
  const findings = [
    ...["./src/a.js", "b/src/a.js", "/a/copy/src/a.js"].map((file) => ({ file, line: 2 })),
    ...[
      { file: "src/a.js", line: 99 },
      { file: "", line: 0 },
    ],
  ];
  const events = await findingsAsComments({ comments: [] }, { findings }, repository, { from: "HEAD~", to: "HEAD" });
  expect(events.map(({ comment: { place, anchor } }) => [place?.path, place?.line, anchor?.code])).toEqual([
    ...Array(3).fill(["src/a.js", 2, "two"]),
    ["src/a.js", null, ""],
    [undefined, undefined, undefined],
  ]);
});
