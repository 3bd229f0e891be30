import { setTimeout as delay } from "node:timers/promises";
import { describeProtection } from "../../../core/format.js";
import type { ActionContext } from "../../../engine/actions/action.js";
import { explainError } from "../../../engine/errors.js";
import type { AgentReport } from "../../../features/agents/reports.js";
import { invoke } from "../../../features/registry.js";
import { oneLine } from "../../../text/format.js";
import type { Interaction } from "./interaction.js";
import type { PickerSource } from "./picker.js";

const FRESH_MS = 60_000;
const DRAW_MS = 20;

/** The agents' names come from the settings. Whether each is ready takes seconds to learn, since its program must be run. */
export class AgentChoices implements PickerSource {
  names: string[] | undefined;
  #reports: AgentReport[] = [];
  #checkedAt = Number.NEGATIVE_INFINITY;
  #problem: string | undefined;

  constructor(readonly ui: Interaction) {}

  describe(name: string): string {
    const { paint } = this.ui;
    const report = this.#reports.find(({ id }) => id === name);
    if (!report) return paint("dim", "…");
    if (!report.available) return `${paint("red", "not ready")}  ${paint("dim", oneLine(report.advice ?? "", 200))}`;
    const state = report.limit ? paint("yellow", "limited  ") : paint("green", "ready    ");
    return `${state}  ${paint("dim", describeProtection(report))}`;
  }

  /** It says nothing of faults, since nobody has asked yet. */
  loadNames(): Promise<void> {
    return this.#load({ ...this.ui.context, warn: () => undefined }, async (context) => {
      this.names = await invoke("agent-names", {}, context);
    });
  }

  async refresh(): Promise<void> {
    if (!this.#problem && performance.now() - this.#checkedAt < FRESH_MS) return;
    this.#checkedAt = performance.now();
    // The picker is drawn first.
    await delay(DRAW_MS);
    await this.loadNames();
    await this.#load(this.ui.context, async (context) => {
      this.#reports = await invoke("agents", {}, context);
    });
    if (this.#problem) this.ui.tell(this.#problem, "red");
  }

  async #load(context: ActionContext, read: (context: ActionContext) => Promise<void>): Promise<void> {
    try {
      await read(context);
      this.#problem = undefined;
    } catch (error) {
      this.names ??= [];
      this.#problem = explainError(context.app.home, error);
    }
    this.ui.changed();
  }
}
