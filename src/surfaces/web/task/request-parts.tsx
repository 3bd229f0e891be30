import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { diffOfWrite } from "../../../core/diff.js";
import { escapeInvisible } from "../../../core/format.js";
import { describeRule } from "../../../core/rule.js";
import type { RequestView } from "../../../core/view.js";
import { ADDS_CHECK, type CardPart } from "../../../presenters/request-card.js";
import { AttemptButton, Problem, useAttempt } from "../attempt.js";
import { Diff } from "../diff.js";
import { useIsSeen } from "../hooks.js";
import { act, useQuery } from "../hub.js";
import { Markdown } from "../markdown.js";

export function Part({ part, workspace }: { part: CardPart; workspace: string }): JSX.Element | null {
  switch (part.kind) {
    case "code":
      return <pre class="command">{escapeInvisible(part.text)}</pre>;
    case "text":
      return <p class="keep-lines">{escapeInvisible(part.text)}</p>;
    case "markdown":
      return <Markdown text={part.text} />;
    case "write":
      return <Diff diff={diffOfWrite(part.operation, workspace)} />;
    case "check":
      return (
        <p class="muted">
          {ADDS_CHECK} <code>{escapeInvisible(part.text)}</code>
        </p>
      );
    case "remark":
      return <p class="muted">{part.text}</p>;
    case "option":
      // `Options` draws them.
      return null;
  }
}

/** Calls back once it has been scrolled into view. */
export function EndMarker({ onReached }: { onReached(): void }): JSX.Element {
  const marker = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => entries.some((it) => it.isIntersecting) && onReached());
    observer.observe(marker.current as HTMLDivElement);
    return () => observer.disconnect();
  }, []);
  return <div ref={marker} class="end-marker" />;
}

export function Options({
  request: { options, descriptions, multiple },
  chosen,
  onChosen,
}: {
  request: Extract<RequestView, { kind: "decision" }>;
  chosen: string[];
  onChosen(chosen: string[]): void;
}): JSX.Element {
  const after = (option: string, isOn: boolean): string[] =>
    options.filter((it) => (it === option ? isOn : multiple && chosen.includes(it)));
  return (
    <>
      {options.map((option, at) => (
        <label key={option} class="choice">
          <input
            type={multiple ? "checkbox" : "radio"}
            name="option"
            checked={chosen.includes(option)}
            onChange={(event) => onChosen(after(option, event.currentTarget.checked))}
          />
          <span>
            {option} <span class="muted">{descriptions?.[at]}</span>
          </span>
        </label>
      ))}
    </>
  );
}

/** The rules that "Always" would save, and the button that saves them. With no such rule, it allows once. */
export function AlwaysForm({ task, request, onEnd }: { task: number; request: string; onEnd(): void }): JSX.Element {
  const [{ data: rules, error }, attempt] = [useQuery("request-rules", { task, request }), useAttempt()];
  const isSeen = useIsSeen(String(error ?? rules?.length));
  return (
    <>
      {rules && <p>This saves a rule for every task of the repository:</p>}
      {rules && <pre class="command">{escapeInvisible(rules.map(describeRule).join("\n"))}</pre>}
      <Problem text={error ?? attempt.error} />
      <div class="buttons">
        <AttemptButton
          attempt={attempt}
          kind="primary"
          disabled={!isSeen || !(rules || error)}
          work={() => act("allow", { task, request, always: !error })}
        >
          {error ? "Allow once" : "Save the rule and allow"}
        </AttemptButton>
        <button type="button" onClick={onEnd}>
          Cancel
        </button>
      </div>
    </>
  );
}
