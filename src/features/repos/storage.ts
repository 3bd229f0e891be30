import { perRepository } from "../../store/collections.js";

export const REPOSITORY_NAMES = perRepository<string>("name", null);
/** What has been brought in, from an export or another tool, so that nothing comes twice. */
export const IMPORTED = perRepository<string[]>("imported", null);
