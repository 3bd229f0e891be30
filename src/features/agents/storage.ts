import { perInstallation } from "../../store/collections.js";

/** By agent: the newest version whose release notes have been shown. */
export const SEEN_VERSIONS = perInstallation<string>("changelog");
