import { Refusal } from "../../core/errors.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { findToken } from "../../forges/connect.js";
import { remotesOf } from "../../workspace/remote.js";
import { describeHead } from "../../workspace/repository.js";
import { remotesHere } from "./existing.js";

/** Whether pull requests could be followed from here. It asks no forge. */
export async function diagnoseForge(context: ActionContext): Promise<{ isReady: boolean; text: string }> {
  try {
    const remotes = await remotesHere(context);
    const { repository, sites, env } = remotes;
    const { base } = await remotesOf({ repository, target: (await describeHead(repository)).branch });
    const project = await remotes.projectOf(base, "fetch");
    if (!project)
      throw new Refusal(
        `${base} is on no forge that Baton knows. To follow pull requests, add it to the setting "forges".`,
      );
    const { tokenSource } = await findToken(project.site, sites, env);
    return { isReady: true, text: `${project.site.url}/${project.path}, with the token from ${tokenSource}` };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { isReady: false, text: error.message };
  }
}
