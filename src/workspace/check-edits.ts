import type { Repository } from "../core/workspace.js";
import { type Change, fileChanges } from "./changes.js";
import { tryGit } from "./git.js";
import { findGitHooks, isHookFile } from "./git-hooks.js";
import { isTooLargeToCompare, withSizes } from "./large-files.js";
import { isTestFile } from "./test-files.js";

const CHECK_SETTINGS = new RegExp(
  [
    String.raw`^\.(baton/config\.json|github/workflows/|gitlab-ci\.yml|ci/)`,
    String.raw`(^|/)(vitest|jest|playwright|eslint|karma)\.conf[^/]*$`,
    String.raw`(^|/)(\.eslint[^/]*|\.(mocha|nyc|c8|coverage)rc[^/]*|biome\.jsonc?|tsconfig[^/]*\.json|\.golangci\.[^/]*|\.rspec)$`,
    String.raw`(^|/)(conftest\.py|pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml|ruff\.toml|mypy\.ini|Makefile|justfile)$`,
  ].join("|"),
);
const MANIFEST = /(^|\/)package\.json$/;
/** What a script runs, unlike the source files that it hands to a linter or compiler. */
const PROGRAM = /(?:^|[;&|])\s*(?:\w+=\S*\s+)*(?:(?:sh|bash|node|tsx|python3?)\s+(?:-\S+\s+)*)?([^\s;&|]+)/g;
const DEFINES_A_TEST =
  /^\+.*(\b(it|test|describe|specify)[ (.]|\b(def|func|fn|function|void) +[Tt]est|#\[\w*:*test|@Test|\b(assert|expect))/m;
/** Added lines that can turn off the tests around them. */
const DISABLES_TESTS =
  /^\+.*(\b(skip|only|skipIf|skipif|xfail|todo|SkipNow|Skip|Skipf|exit|markTestSkipped)\b|\b[xf](it|describe)\b|#\[ignore|@Disabled|@Ignore|\/\*(?!.*\*\/)|^\+\s*return;?\s*$|\+build|go:build)/m;

/** The changed files that could make a check or a git hook pass without the work being done. A new test cannot. */
export async function checkEdits(
  repository: Repository,
  from: string,
  to: string,
  checks: string[],
): Promise<string[]> {
  const changes = await fileChanges(repository, from, to);
  if (changes.length === 0) return [];
  const [hooks, named] = await Promise.all([findGitHooks(repository), wordsReached(repository, from, checks)]);
  const toRead = changes.filter(({ path, status }) => status !== "A" && (isTestFile(path) || MANIFEST.test(path)));
  const sized = await withSizes(repository, toRead);
  const tooLargeToRead = new Set(sized.filter(isTooLargeToCompare).map((it) => it.path));

  async function weakensChecks(change: Change): Promise<boolean> {
    const { path, status, before, after } = change;
    if (CHECK_SETTINGS.test(path) || isHookFile(path, repository, hooks) || tooLargeToRead.has(path)) return true;
    if (isTestFile(path)) return status !== "A" && !(await onlyAddsTests(repository, change));
    if (MANIFEST.test(path))
      return status !== "A" && (await scriptsIn(repository, before)) !== (await scriptsIn(repository, after));
    return hooks.reached.includes(path) || [...named].some((word) => path === word || path.endsWith(`/${word}`));
  }

  const edits: string[] = [];
  for (const change of changes) if (await weakensChecks(change)) edits.push(change.path);
  return edits;
}

const wordsOf = (command: string): string[] => command.split(/[\s;&|"'=]+/).map((word) => word.replace(/^\.\//, ""));

/** The words of the checks, and the programs of the package scripts that they run. */
async function wordsReached(repository: Repository, tree: string, checks: string[]): Promise<Set<string>> {
  const words = new Set(checks.flatMap(wordsOf));
  if (!["npm", "pnpm", "yarn", "bun"].some((it) => words.has(it))) return words;
  const { stdout } = await tryGit(repository, ["cat-file", "blob", `${tree}:package.json`]);
  const scripts = new Map(Object.entries(parseManifest(stdout)?.scripts ?? {}));
  const [names, programs] = [new Set(words), [] as string[]];
  // A set's loop also visits what is added during it.
  for (const name of names) {
    const script = [`pre${name}`, name, `post${name}`].map((it) => scripts.get(it) ?? "").join(";");
    for (const word of wordsOf(script)) names.add(word);
    programs.push(...[...script.matchAll(PROGRAM)].flatMap(([, program = ""]) => wordsOf(program)));
  }
  return new Set([...words, ...programs]);
}

function parseManifest(text: string): Record<string, object> | undefined {
  try {
    return JSON.parse(text.trimStart());
  } catch {
    return undefined;
  }
}

async function onlyAddsTests(repository: Repository, { status, before, after }: Change): Promise<boolean> {
  if (status !== "M") return false;
  const options = ["--no-ext-diff", "--no-textconv", "--no-color", "--unified=0"];
  const { code, stdout } = await tryGit(repository, ["diff", ...options, before, after]);
  const lines = stdout.slice(stdout.indexOf("\n@@"));
  return code === 0 && DEFINES_A_TEST.test(lines) && !/^-/m.test(lines) && !DISABLES_TESTS.test(lines);
}

async function scriptsIn(repository: Repository, blob: string): Promise<string> {
  const { stdout } = await tryGit(repository, ["cat-file", "blob", blob]);
  const manifest = parseManifest(stdout);
  // If it is missing or broken, any difference counts.
  if (!manifest) return stdout;
  return JSON.stringify(["scripts", "jest", "mocha", "lint-staged", "commitlint", "husky"].map((key) => manifest[key]));
}
