import { setTimeout as delay } from "node:timers/promises";
import { describeProtection } from "../../../core/format.js";
import { explainError } from "../../../engine/errors.js";
import type { AgentReport } from "../../../features/agents/reports.js";
import { invoke } from "../../../features/registry.js";
import { columns, oneLine } from "../../../text/format.js";
import { keyName } from "../screen.js";
import { box, clamp, type Hint, type Size, selectionMark } from "./drawing.js";
import type { Dialog, Interaction } from "./interaction.js";

const FRESH_MS = 60_000;
const DRAW_MS = 20;
const MAX_ROWS = 10;

/** The agents' names come from the settings. Whether each is ready takes seconds to learn, since its program must be run. */
export class AgentChoices {
  /** Undefined until they are known. */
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
    return this.#load(async () => {
      this.names = await invoke("agent-names", {}, { ...this.ui.context, warn: () => undefined });
    });
  }

  async refresh(): Promise<void> {
    if (!this.#problem && performance.now() - this.#checkedAt < FRESH_MS) return;
    this.#checkedAt = performance.now();
    // The picker is drawn first.
    await delay(DRAW_MS);
    await this.loadNames();
    await this.#load(async () => {
      this.#reports = await invoke("agents", {}, this.ui.context);
    });
    if (this.#problem) this.ui.tell(this.#problem, "red");
  }

  async #load(read: () => Promise<void>): Promise<void> {
    try {
      await read();
      this.#problem = undefined;
    } catch (error) {
      this.names ??= [];
      this.#problem = explainError(this.ui.context.app.home, error);
    }
    this.ui.changed();
  }
}

/** The agents, to choose from with the arrows. Typing narrows the list. */
export class AgentPicker implements Dialog {
  #typed = "";
  #index = 0;

  constructor(
    readonly ui: Interaction,
    readonly title: string,
    readonly agents: AgentChoices,
    readonly onPick: (name: string) => void,
  ) {}

  get isLoading(): boolean {
    return !this.agents.names;
  }

  get #matching(): string[] {
    return this.agents.names?.filter((name) => name.toLowerCase().includes(this.#typed.toLowerCase())) ?? [];
  }

  hints(): Hint[] {
    return [
      ["Enter", "Choose"],
      ["↑↓", "move, or type a name"],
      ["Esc", "Cancel"],
    ];
  }

  render({ width, height }: Size): string[] {
    const { paint } = this.ui;
    const names = this.#matching;
    const cells = names.map((name, index) => [
      selectionMark(index === this.#index, paint) + (index === this.#index ? paint("bold", name) : name),
      this.agents.describe(name),
    ]);
    const rows = names.length > 0 ? columns(cells).split("\n") : [this.isLoading ? " …" : " None matches."];
    const size = { width, height: Math.min(height, Math.min(MAX_ROWS, rows.length) + 2) };
    return box(size, true, paint, (room) => ({
      title: this.#typed ? `${this.title}: ${oneLine(this.#typed, width)}` : this.title,
      lines: rows.slice(Math.max(0, this.#index + 1 - room.height)),
    }));
  }

  press(key: string): void {
    const name = keyName(key);
    const picked = this.#matching[this.#index];
    if (name === "enter" && picked) {
      this.ui.close();
      this.onPick(picked);
    } else if (name === "up" || name === "down") {
      this.#index = clamp(this.#index + (name === "up" ? -1 : 1), 0, this.#matching.length - 1);
    } else if (name === "backspace" || name.length === 1) {
      this.#typed = name === "backspace" ? this.#typed.slice(0, -1) : this.#typed + name;
      this.#index = 0;
    }
  }
}
