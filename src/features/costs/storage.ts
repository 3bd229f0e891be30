import { perInstallation } from "../../store/collections.js";

/** When the person last reset the count. */
export const COSTS_SINCE = perInstallation<number>("costs-since");
