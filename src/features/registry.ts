import type { z } from "zod/mini";
import type { Action, ActionContext } from "../engine/actions/action.js";
import { perform } from "../engine/actions/perform.js";

const starting = () => import("./tasks/actions/start.js");
const diffs = () => import("./diff/actions.js");
const looking = () => import("./tasks/actions/queries.js");
const answering = () => import("./tasks/actions/requests.js");
const directing = () => import("./tasks/actions/control.js");
const finishing = () => import("./accept/actions.js");
const settingUp = () => import("./setup/actions/init.js");
const policy = () => import("./policy/actions.js");
const specs = () => import("./specs/actions.js");
const auditing = () => import("./audit/actions.js");
const scanning = () => import("./scan/actions.js");
const editing = () => import("./rewind/actions.js");
const remembering = () => import("./memory/actions.js");
const extending = () => import("./extensions/actions.js");
const costs = () => import("./costs/actions.js");
const committing = () => import("./commit/actions.js");
const movingIn = () => import("./setup/actions/migrate.js");
const demo = () => import("./setup/actions/demo.js");
const agents = () => import("./agents/actions.js");
const repositories = () => import("./repos/actions.js");
const searching = () => import("./tasks/actions/search.js");
const archiving = () => import("./export/actions.js");
const debating = () => import("./debate/actions.js");
const comparing = () => import("./race/actions.js");
const chatting = () => import("./chat/actions.js");
const ownSettings = () => import("./setup/actions/settings.js");
const screens = () => import("./tasks/actions/inbox.js");
const hub = () => import("./hub/actions.js");
const pairing = () => import("./devices/actions.js");
const telegram = () => import("./telegram/actions.js");
const adopting = () => import("./adopt/actions.js");
const handingOff = () => import("./handoff/actions.js");
const acting = () => import("./packs/actions.js");
const wayIn = () => import("./shell/actions.js");
const nodes = () => import("./nodes/actions.js");

/** Everything that a person can do, on any surface. Each entry loads only when it is used. */
const ACTIONS = {
  new: async () => (await starting()).start,
  run: async () => (await starting()).run,
  list: async () => (await looking()).list,
  open: async () => (await looking()).open,
  "open-run": async () => (await looking()).openRun,
  diff: async () => (await diffs()).diff,
  wait: async () => (await looking()).wait,
  allow: async () => (await answering()).allow,
  reject: async () => (await answering()).reject,
  answer: async () => (await answering()).answer,
  note: async () => (await directing()).note,
  steer: async () => (await directing()).steer,
  stop: async () => (await directing()).stop,
  rerun: async () => (await directing()).rerun,
  mode: async () => (await directing()).setMode,
  spec: async () => (await specs()).showSpec,
  "spec-status": async () => (await specs()).specStatus,
  "diff-spec": async () => (await specs()).diffSpec,
  "draft-spec": async () => (await specs()).draftSpec,
  "edit-spec": async () => (await specs()).editSpec,
  "approve-spec": async () => (await specs()).approveSpec,
  "clear-spec": async () => (await specs()).clearSpec,
  policy: async () => (await policy()).showPolicy,
  "check-policy": async () => (await policy()).checkPolicy,
  "save-rule": async () => (await policy()).saveRule,
  "forget-rule": async () => (await policy()).forgetRule,
  audit: async () => (await auditing()).audit,
  "verify-audit": async () => (await auditing()).verifyAudit,
  scan: async () => (await scanning()).scan,
  "install-scan-hook": async () => (await scanning()).installScanHook,
  patch: async () => (await diffs()).patch,
  path: async () => (await wayIn()).path,
  shell: async () => (await wayIn()).shell,
  exec: async () => (await wayIn()).exec,
  edit: async () => (await wayIn()).edit,
  rewind: async () => (await finishing()).rewind,
  accept: async () => (await finishing()).accept,
  message: async () => (await finishing()).message,
  close: async () => (await finishing()).close,
  reopen: async () => (await finishing()).reopen,
  revert: async () => (await finishing()).revert,
  gc: async () => (await finishing()).gc,
  init: async () => (await settingUp()).init,
  "review-trust": async () => (await settingUp()).reviewTrust,
  trust: async () => (await settingUp()).trust,
  undo: async () => (await editing()).undo,
  redo: async () => (await editing()).redo,
  history: async () => (await editing()).history,
  remember: async () => (await remembering()).remember,
  forget: async () => (await remembering()).forget,
  memory: async () => (await remembering()).memory,
  skills: async () => (await extending()).skills,
  "switch-skill": async () => (await extending()).switchSkill,
  "skill-command": async () => (await extending()).runSkillCommand,
  "mcp-servers": async () => (await extending()).servers,
  "switch-server": async () => (await extending()).switchServer,
  hooks: async () => (await extending()).hooks,
  costs: async () => (await costs()).costs,
  "reset-costs": async () => (await costs()).resetCosts,
  providers: async () => (await costs()).providers,
  changes: async () => (await diffs()).changes,
  "raw-changes": async () => (await diffs()).rawChanges,
  "propose-commit": async () => (await committing()).proposeCommit,
  commit: async () => (await committing()).commit,
  branch: async () => (await committing()).branch,
  "move-in": async () => (await movingIn()).moveIn,
  demo: async () => (await demo()).demo,
  agents: async () => (await agents()).agents,
  changelog: async () => (await agents()).changelog,
  repos: async () => (await repositories()).listRepositories,
  "add-repo": async () => (await repositories()).addRepository,
  "init-repo": async () => (await repositories()).initRepository,
  "repo-info": async () => (await repositories()).describeRepository,
  "remove-repo": async () => (await repositories()).removeRepository,
  "purge-repo": async () => (await repositories()).purgeRepository,
  search: async () => (await searching()).search,
  export: async () => (await archiving()).exportRepository,
  import: async () => (await archiving()).importRepository,
  debate: async () => (await debating()).debate,
  "follow-up": async () => (await debating()).followUp,
  transcript: async () => (await debating()).transcript,
  "spec-from-debate": async () => (await debating()).specFromDebate,
  race: async () => (await comparing()).race,
  review: async () => (await comparing()).review,
  stats: async () => (await comparing()).stats,
  choose: async () => (await chatting()).choose,
  rename: async () => (await chatting()).rename,
  insight: async () => (await chatting()).insight,
  "project-context": async () => (await chatting()).projectContext,
  paths: async () => (await chatting()).paths,
  "set-fallback": async () => (await ownSettings()).setFallback,
  "set-cost-limit": async () => (await ownSettings()).setCostLimit,
  expand: async () => (await chatting()).expand,
  "check-mode": async () => (await chatting()).checkMode,
  "add-files": async () => (await chatting()).addFiles,
  "usual-mode": async () => (await chatting()).usualMode,
  inbox: async () => (await screens()).inbox,
  events: async () => (await screens()).events,
  upload: async () => (await screens()).upload,
  "sign-in": async () => (await hub()).signIn,
  "stop-hub": async () => (await hub()).stopHub,
  "install-service": async () => (await hub()).installService,
  pair: async () => (await pairing()).pair,
  unpair: async () => (await pairing()).unpair,
  devices: async () => (await pairing()).devices,
  subscribe: async () => (await pairing()).subscribe,
  "check-bot": async () => (await telegram()).checkBot,
  "connect-bot": async () => (await telegram()).connectBot,
  adoptable: async () => (await adopting()).adoptable,
  adopt: async () => (await adopting()).adopt,
  attach: async () => (await adopting()).attach,
  "open-handoffs": async () => (await handingOff()).openHandoffs,
  capabilities: async () => (await acting()).capabilities,
  act: async () => (await acting()).act,
  post: async () => (await acting()).post,
  nodes: async () => (await nodes()).listNodes,
  "start-node-server": async () => (await nodes()).startServer,
  "stop-node-server": async () => (await nodes()).stopServer,
  "invite-node": async () => (await nodes()).invite,
  "drain-node": async () => (await nodes()).drain,
  "join-as-node": async () => (await nodes()).join,
  backup: async () => (await import("./backups/actions.js")).backup,
  restore: async () => (await import("./backups/actions.js")).restore,
  doctor: async () => (await import("./setup/actions/doctor.js")).doctor,
};

export type ActionName = keyof typeof ACTIONS;
export const ACTION_NAMES = Object.keys(ACTIONS) as ActionName[];
export const loadAction = (name: ActionName): Promise<Action> => ACTIONS[name]() as Promise<Action>;

type ActionOf<Name extends ActionName> = Awaited<ReturnType<(typeof ACTIONS)[Name]>>;
export type ResultOf<Name extends ActionName> = Awaited<ReturnType<ActionOf<Name>["run"]>>;
/** The fields are named but not typed, because they are validated here and nowhere before. */
export type InputOf<Name extends ActionName> = { [Field in keyof z.input<ActionOf<Name>["input"]>]: unknown };

export async function invoke<Name extends ActionName>(
  name: Name,
  input: InputOf<Name>,
  context: ActionContext,
): Promise<ResultOf<Name>> {
  return perform(name, await loadAction(name), input, context) as Promise<ResultOf<Name>>;
}
