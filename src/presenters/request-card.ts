import type { Operation } from "../core/operation.js";
import type { RequestView } from "../core/view.js";

/** `code` and `text` are shown exactly as they are, never as Markdown. */
export type CardPart =
  | { kind: "code" | "text" | "markdown" | "remark" | "option" | "check"; text: string }
  | { kind: "write"; operation: Extract<Operation, { type: "write" }> };

/** All that a person needs in order to decide on a request. */
export interface RequestCard {
  title: string;
  parts: CardPart[];
  /** What to type, where the answer is typed. */
  prompt: string;
}

export function requestCard(request: RequestView): RequestCard {
  const summary: CardPart = { kind: "text", text: request.summary };
  switch (request.kind) {
    case "permission": {
      const { operations, reason, confined } = request;
      const writes = operations.flatMap((it): CardPart[] =>
        it.type === "write" ? [{ kind: "write", operation: it }] : [],
      );
      const commands = operations.flatMap((it) => (it.type === "command" ? it.command : []));
      // A summary is cut short, and the end of a command can be what matters.
      const isWhole = commands.every((command) => request.summary.includes(command));
      const where = confined ? " It will run in the sandbox." : " It will run with no sandbox.";
      return {
        title: "Permission",
        parts: [
          { kind: "code", text: isWhole ? request.summary : commands.map((it) => `Run: ${it}`).join("\n") },
          ...writes,
          { kind: "remark", text: reason + (commands.length > 0 ? where : "") },
        ],
        prompt: "Allow?  y yes · a always · n no, or type why not",
      };
    }
    case "decision": {
      const options = choicesFor(request).choices.map(({ label }): CardPart => ({ kind: "option", text: label }));
      const several: CardPart[] = request.multiple ? [{ kind: "remark", text: "You can choose several." }] : [];
      return { title: "Question", parts: [summary, ...several, ...options], prompt: "Type your answer" };
    }
    case "spec": {
      const { text, checks, missingSections } = request.revision;
      const parts: CardPart[] = [summary, { kind: "markdown", text: text.trim() }];
      for (const check of checks) parts.push({ kind: "check", text: check });
      if (missingSections.length > 0)
        parts.push({ kind: "remark", text: `It has no section for: ${missingSections.join(", ")}.` });
      return { title: "Spec to approve", parts, prompt: "Approve?  y yes · n no, or type what to change" };
    }
    case "handoff": {
      // Work that is described in one line is in the summary already.
      const [first, ...others] = request.details.split("\n\n");
      const text = request.summary.endsWith(`: ${first}`) ? others.join("\n\n") : request.details;
      const parts: CardPart[] = text ? [summary, { kind: "markdown", text }] : [summary];
      return { title: "Handoff", parts, prompt: "Approve?  y yes · n no" };
    }
    default: {
      const { title, details, allowLabel, rejectLabel } = request;
      const parts = [request.summary, details].filter(Boolean).map((text): CardPart => ({ kind: "code", text }));
      return { title, parts, prompt: `y ${allowLabel.toLowerCase()} · n ${rejectLabel.toLowerCase()}` };
    }
  }
}

/** What stands before a `check` part. */
export const ADDS_CHECK = "Approving adds the check";

export interface Choice {
  label: string;
  /** The same answer in words, for `meaningOf`. */
  reply: string;
}

/** The answers that a request offers, where they are picked from a list, and what typing does instead. */
export function choicesFor(request: RequestView): { question: string; choices: Choice[]; typing?: string } {
  const yesOrNo = (yes: string, no: string): [Choice, Choice] => [
    { label: yes, reply: "y" },
    { label: no, reply: "n" },
  ];
  switch (request.kind) {
    case "permission": {
      const [yes, no] = yesOrNo("Yes", "No");
      return { question: "Allow?", choices: [yes, { label: "Always", reply: "always" }, no], typing: "why not" };
    }
    case "decision": {
      const choices = request.options.map((reply, at) => ({
        label: [reply, request.descriptions?.[at]].filter(Boolean).join(": "),
        reply,
      }));
      return { question: choices.length > 0 ? "Which?" : "Type your answer", choices, typing: "your own answer" };
    }
    case "spec":
      return { question: "Approve?", choices: yesOrNo("Yes, start the work", "No"), typing: "what to change" };
    case "handoff":
      return { question: "Approve?", choices: yesOrNo("Yes", "No") };
    default:
      return {
        question: request.title,
        choices: yesOrNo(request.allowLabel, request.rejectLabel),
        typing: "an answer",
      };
  }
}
