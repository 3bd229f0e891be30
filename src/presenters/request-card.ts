import type { Operation } from "../core/operation.js";
import type { RequestView } from "../core/view.js";

/** `code` is shown exactly as it is, never as Markdown. */
export type CardPart =
  | { kind: "code" | "markdown" | "remark"; text: string }
  | { kind: "option" | "check"; text: string }
  | { kind: "write"; operation: Extract<Operation, { type: "write" }> };

/** All that a person needs in order to decide on a request. */
export interface RequestCard {
  title: string;
  parts: CardPart[];
  /** What to type, where the answer is typed. */
  prompt: string;
}

export function requestCard(request: RequestView): RequestCard {
  const summary: CardPart = { kind: "markdown", text: request.summary };
  switch (request.kind) {
    case "permission": {
      const { operations, reason, confined } = request;
      const writes = operations.flatMap((it): CardPart[] =>
        it.type === "write" ? [{ kind: "write", operation: it }] : [],
      );
      const isCommand = operations.some(({ type }) => type === "command");
      const where = confined ? " It will run in the sandbox." : " It will run with no sandbox.";
      return {
        title: "Permission",
        parts: [
          { kind: "code", text: request.summary },
          ...writes,
          { kind: "remark", text: reason + (isCommand ? where : "") },
        ],
        prompt: "Allow?  y yes · a always · n no, or type why not",
      };
    }
    case "decision": {
      const options = request.options.map((text): CardPart => ({ kind: "option", text }));
      return { title: "Question", parts: [summary, ...options], prompt: "Type your answer" };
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
      const parts: CardPart[] = request.details ? [summary, { kind: "markdown", text: request.details }] : [summary];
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
