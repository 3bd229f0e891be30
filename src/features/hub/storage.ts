import { perInstallation } from "../../store/collections.js";
import type { ProcessId } from "../../system/process-table.js";

export interface HubRecord {
  process: ProcessId;
  port: number;
  /** The version, then when it was built or installed. */
  build: string;
  configFile?: string;
  /** What is wrong with a part of it, such as the bot. */
  problems: Record<string, string>;
}

export const HUB = perInstallation<HubRecord>("hub");
/** By channel: the last event that it has been notified of. */
export const NOTIFIED_UP_TO = perInstallation<number>("cursor");
