import { readFileSync, realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { Configuration } from "../../config/load.js";
import { UsageError } from "../../core/errors.js";
import { mentionsIn } from "../../core/mentions.js";
import type { App } from "../../engine/app.js";
import { policyContextIn } from "../../engine/gate/policy-context.js";
import { decide } from "../../policy/decide.js";
import { isInside, statOf } from "../../system/paths.js";
import type { DebateQuestion } from "./turns.js";

const MAX_BYTES = 200 * 1024;

/** The files that a text names with @. They go to model services unasked, so each must be one that an agent could read. */
export function readMentionedFiles(
  app: App,
  configuration: Configuration,
  cwd: string,
  question: string,
): DebateQuestion["files"] {
  const { root } = configuration;
  const policyContext = policyContextIn(app, root, configuration, { confinable: false, secrets: [] });
  return mentionsIn(question).map((tag) => {
    const refuse = (cause: string): UsageError => new UsageError(`@${tag} can't be sent: ${cause}.`);
    const path = resolve(cwd, tag);
    const stats = statOf(path);
    if (!stats?.isFile())
      throw refuse(stats ? "it is not a file" : "there is no such file. Put a name that is no file in backticks");
    if (!isInside(realpathSync(path), root)) throw refuse("it lies outside the repository");
    const { decision, reason } = decide({ tool: "read", operations: [{ type: "read", path }] }, policyContext);
    if (decision !== "allow") throw refuse(reason.replace(/\.$/, ""));
    if (stats.size > MAX_BYTES) throw refuse("it is over the limit of 200 KB");
    const text = new TextDecoder().decode(readFileSync(path));
    if (text.includes("\0")) throw refuse("it is binary or UTF-16");
    const [secret] = app.secrets.find(text);
    if (secret) throw refuse(`it holds a secret (${secret.kind})`);
    return { path: relative(root, path), text };
  });
}
