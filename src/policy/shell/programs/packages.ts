import { ECOSYSTEMS } from "../../../core/hosts.js";
import { type Call, each, type Handler, type Handlers, parseArguments, readsItsArguments } from "./handler.js";

const VALUED = "w C F p --workspace --prefix --filter --cwd --dir --registry --package --with --manifest-path --tag";

const PUBLISHES = /^(publish|unpublish|deprecate|upload|push|deploy|release|yank|dist-tag|owner)$/;
const FETCHES =
  /^(install|i|ci|add|update|upgrade|up|get|fetch|sync|download|audit|outdated|view|info|create|dlx|lock|tidy)$/;
const MANAGERS = { npm: /^(npm|pnpm|yarn)$/, python: /^(pip|uv|poetry|pipenv|pdm)$/, cargo: /^cargo$/, go: /^go$/ };
const STARTS_ANOTHER = /^((npm|pnpm|yarn|bun|bundle) (exec|x|dlx)|(uv|poetry|pipenv|pdm|hatch|pipx) run)$/;
const LOOKS = /^((npm|pnpm) (ls|list|why|explain|root|-v)|pip (list|show|freeze)|go version)$/;

function startsAnother(call: Call, args: string[]): void {
  const { operands, values } = parseArguments(args, `${VALUED} c --call`, { inOrder: true });
  for (const script of values("c --call")) call.script(script);
  const [program, ...rest] = operands;
  if (program) call.run([program.replace(/(?<=.)@.*/, ""), ...rest], { implied: true });
}

const packageManager: Handler = (call) => {
  const { operands, has } = parseArguments(call.args, VALUED);
  const [verb = call.name === "yarn" ? "install" : "", object = ""] = operands;
  const command = `${call.name} ${verb || call.args[0]}`;
  call.canonical = [call.name, ...operands];
  if (STARTS_ANOTHER.test(command)) {
    startsAnother(call, call.args.slice(call.args.indexOf(verb) + 1));
    return false;
  }
  const goals = /^(mvn|gradle)w?$/.test(call.name)
    ? operands
    : [verb, ...(/^(run|run-script|npm|nuget)$/.test(verb) ? [object] : [])];
  const publishes = goals.some(
    (goal) => PUBLISHES.test(goal) || (/^pub(l|li|lis)?$/.test(goal) && call.name === "npm"),
  );
  const fetches = FETCHES.test(verb) || (/^(pip|mod)$/.test(verb) && FETCHES.test(object));
  if (publishes && !has("--dry-run")) {
    call.danger("publishes");
    call.needs = "outside";
  } else if (has("g --global")) call.needs = "outside";
  else if (fetches && !has("--offline --version --no-index") && call.name !== "make") {
    call.needs = "network";
    call.registry = ECOSYSTEMS.find((it) => MANAGERS[it].test(call.name));
  }
  if (verb === "token") call.forbid("reads credentials");
  return readsItsArguments(call) || LOOKS.test(command);
};

export const packages: Handlers = {
  ...each(
    `npm pnpm yarn bun deno pip pipx uv poetry pipenv pdm hatch twine flit cargo go gem bundle composer dotnet
     mvn mvnw gradle gradlew make lerna changeset vsce`,
    packageManager,
  ),
  ...each("npx pnpx bunx uvx", (call) => {
    startsAnother(call, call.args);
    return false;
  }),
  ...each("apt apt-get dnf yum apk pacman brew snap", (call) => {
    call.needs = "outside";
    return false;
  }),
};
