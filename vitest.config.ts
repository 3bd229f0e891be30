import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** These need no build, agent program or browser. */
const QUICK = [
  "test/{features,presenters,core,config,system,scripts}/**/*.test.ts",
  "test/store/store.test.ts",
  "test/policy/{rules,sandbox}.test.ts",
];

export default defineConfig({
  test: {
    testTimeout: 120_000,
    hookTimeout: 60_000,
    silent: "passed-only",
    // Each test has its own folders and processes, and loading the source afresh for each file is slow.
    isolate: false,
    // The tests mostly wait on other programs.
    maxWorkers: availableParallelism() + 1,
    expect: { requireAssertions: true, poll: { timeout: Number(process.env.POLL_MS ?? 30_000), interval: 60 } },
    projects: [
      { extends: true, test: { name: "quick", include: QUICK, provide: { sandbox: false } } },
      {
        extends: true,
        test: { name: "offline", include: ["test/**/*.test.ts"], exclude: [...QUICK, "test/{install,programs}/**"] },
      },
      { extends: true, test: { name: "install", include: ["test/install/*.test.ts"], testTimeout: 900_000 } },
    ],
  },
});
