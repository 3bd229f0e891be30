import fc from "fast-check";

// What agents and users do to git, as shell lines. `$T` is a token that no other write has, so that it can be looked for.

const NAMES = ['"$T.txt"', '"sub dir/$T"', '"./-$T"', `"$T \\"é'"`, '"$T\n"', `"$T$(printf '\\351')"`, '":(glob)$T*"'];

export const AGENT_MOVES = [
  ...NAMES.map((name) => `mkdir -p 'sub dir'; echo $T > ${name}`),
  "echo $T >> shared.txt",
  "echo $T >> shared.txt",
  "printf '\\0%s\\n' $T >> logo.bin",
  "echo $T > $T.log",
  "mkdir -p lib/deep; echo $T > lib/deep/$T.js",
  "echo $T > $T.log; git add -f $T.log",
  "echo KEY=$T >> .env",
  "echo $T.txt >> .gitignore; echo $T > $T.txt",
  "echo '*.txt' >> .gitignore",
  "ln -s shared.txt link-$T",
  "rm -f other.txt",
  "rm -f other.txt && mkdir other.txt; echo $T > other.txt/$T",
  "git init -q app; echo $T > app/$T; git -C app add .; git -C app commit -m $T",
  "git init -q empty-$T; echo $T > empty-$T/$N.log",
  "git add -A",
  "git add -A; git commit -m Work",
  "git add -A; git commit -m Work",
  "git commit --amend -am Amended",
  "git checkout wip",
  "git checkout $TARGET",
  "git checkout --detach",
  "git switch -c side-$N",
  "git stash",
  "git merge --no-edit $TARGET",
  "git rebase $TARGET",
  "git merge --abort; git rebase --abort",
  "sed -i '/^[<=>]\\{7\\}/d' shared.txt; rm -f *.baton-conflict; git add -A; git commit -m Resolved; git rebase --continue",
  "touch broken",
  "rm -f broken",
];

export const USER_MOVES = [
  "echo $T > $T.md; git add $T.md; git commit -m Mine $T.md",
  "echo $T >> shared.txt; git commit -m Mine shared.txt",
  "printf '\\0%s' $T > logo.bin; git commit -m Mine logo.bin",
  "git rm other.txt; git commit -m Mine other.txt",
  "git commit --amend --only -m Amended",
  "git revert --no-edit HEAD || git revert --abort",
  "echo $T >> shared.txt",
  "echo $T >> notes.md; git add notes.md",
  "echo $T > $T.draft",
  "git stash",
  "git switch wip",
  "git switch $TARGET",
  "git rebase wip",
  "git rebase --abort",
  "git branch -m $TARGET trunk-$N",
  "git gc --quiet --prune=now",
  'cd "$WORKSPACE" && echo $T > by-hand-$T',
];

const verbs = ["accept", "accept", "accept", "accept", "close", "gc", "diff", "open"];

const step = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.record({ agent: fc.array(fc.constantFrom(...AGENT_MOVES), { minLength: 3, maxLength: 8 }) }),
  },
  { weight: 3, arbitrary: fc.record({ user: fc.constantFrom(...USER_MOVES) }) },
  { weight: 4, arbitrary: fc.record({ verb: fc.constantFrom(...verbs) }) },
  { weight: 1, arbitrary: fc.record({ rewind: fc.constantFrom("--run=0", "--run=1", "--run=2", "--undo") }) },
);

export const sessions = fc.array(step, { minLength: 14, maxLength: 14 });
