import type { ComponentChildren, JSX } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { MAX_UPLOAD_BYTES, UPLOAD_TOO_LARGE } from "../../channel/messages.js";
import { withButtons } from "../../presenters/remedies.js";
import type { SayResult } from "../hub/gateway.js";
import { AttemptButton, CurrentTask, Problem, useAttempt, useKept, useLoaded } from "./hooks.js";
import { act, slashCommands, useQuery, useStatus } from "./hub.js";
import { folderName } from "./parts.js";
import { recall } from "./storage.js";

const SUGGESTIONS = 6;

async function upload(file: File): Promise<string> {
  if (file.size > MAX_UPLOAD_BYTES) throw new Error(`${file.name} ${UPLOAD_TOO_LARGE}.`);
  const reader = new FileReader();
  await new Promise((resolve) => {
    reader.onloadend = resolve;
    reader.readAsDataURL(file);
  });
  return (await act("upload", { name: file.name, base64: String(reader.result).replace(/^.*,/, "") })).path;
}

interface PickProps {
  typed: string;
  onPick(choice: string): void;
}

function Suggestions({ repo, typed, onPick }: PickProps & { repo?: string }): JSX.Element {
  const paths = useQuery("paths", {}, { repo }).data ?? [];
  const matches = paths.filter((path) => path.toLowerCase().includes(typed.toLowerCase()));
  return (
    <div class="suggestions">
      {matches.slice(0, SUGGESTIONS).map((path) => (
        <button key={path} type="button" onClick={() => onPick(path)}>
          {path}
        </button>
      ))}
    </div>
  );
}

function Commands({ typed, onPick }: PickProps): JSX.Element {
  const commands = useLoaded(slashCommands, useStatus()) ?? [];
  const matches = commands.filter(({ name }) => name.startsWith(typed.toLowerCase()));
  // Enter sends a name that is complete.
  const offered = matches.some(({ name }) => name === typed.toLowerCase()) ? [] : matches.slice(0, SUGGESTIONS);
  return (
    <div class="suggestions commands">
      {offered.map(({ name, usage, summary }) => (
        <button key={name} type="button" onClick={() => onPick(name)}>
          /{usage} <span class="muted">{summary}</span>
        </button>
      ))}
    </div>
  );
}

interface ComposerProps {
  draftKey: string;
  repo?: string;
  label: string;
  button: string;
  /** With one row, Enter sends. With more, Ctrl+Enter does. */
  rows: number;
  onSend(text: string, attachments: string[]): Promise<unknown>;
  children?: ComponentChildren;
}

export function Composer({ draftKey, repo, label, button, rows, onSend, children }: ComposerProps): JSX.Element {
  const [text, setText] = useKept(draftKey, "");
  const [files, setFiles] = useKept<string[]>(`${draftKey} files`, []);
  const [caret, setCaret] = useState(0);
  const attempt = useAttempt();
  const form = useRef<HTMLFormElement>(null);
  const tag = /(?:^|\s)@(\S*)$/.exec(text.slice(0, caret))?.[1];
  const command = /^\/([\w-]*)$/.exec(text)?.[1];

  function complete(path: string): void {
    const before = text.slice(0, caret - (tag?.length ?? 0));
    const quoted = path.includes(" ") ? `"${path}"` : path;
    setText(`${before}${quoted} ${text.slice(caret)}`);
    setCaret(0);
    form.current?.querySelector("textarea")?.focus();
  }

  function completeCommand(name: string): void {
    setText(`/${name} `);
    form.current?.querySelector("textarea")?.focus();
  }

  const filesNow = (): string[] => recall(`${draftKey} files`) ?? [];
  const attach = (chosen: FileList | null | undefined): unknown =>
    chosen?.length &&
    attempt.run(async () => {
      const added = await Promise.all([...chosen].map(upload));
      setFiles([...filesNow(), ...added]);
    });

  function submit(event: Event): void {
    event.preventDefault();
    if (attempt.blocked || !text.trim()) return;
    void attempt.run(async () => {
      await onSend(text, files);
      // What was typed or attached meanwhile stays.
      const now = recall<string>(draftKey) ?? text;
      setText(now.startsWith(text) ? now.slice(text.length).trimStart() : now);
      setFiles(filesNow().filter((it) => !files.includes(it)));
    });
  }

  function onKeyDown(event: KeyboardEvent): void {
    // Safari reports the Enter that confirms composed text only by this code.
    if (event.isComposing || event.keyCode === 229) return;
    const suggestion = form.current?.querySelector<HTMLElement>(".suggestions:not(.attached) button");
    if (suggestion && (event.key === "Tab" || event.key === "Enter")) {
      event.preventDefault();
      suggestion.click();
    } else if (event.key === "Escape") (event.target as HTMLElement).blur();
    else if (event.key === "Enter" && (event.ctrlKey || event.metaKey || (rows === 1 && !event.shiftKey)))
      submit(event);
  }

  return (
    <form class={`composer ${rows > 1 ? "tall" : ""}`} ref={form} onSubmit={submit}>
      <textarea
        aria-label={label}
        placeholder={label}
        rows={Math.min(8, Math.max(rows, text.split("\n").length))}
        value={text}
        onKeyDown={onKeyDown}
        onPaste={(event) => attach(event.clipboardData?.files)}
        onInput={({ currentTarget }) => {
          setText(currentTarget.value);
          setCaret(currentTarget.selectionStart);
        }}
      />
      {tag !== undefined && <Suggestions repo={repo} typed={tag} onPick={complete} />}
      {command !== undefined && <Commands typed={command} onPick={completeCommand} />}
      {files.length > 0 && (
        <div class="suggestions attached">
          {files.map((path) => (
            <button key={path} type="button" onClick={() => setFiles(files.filter((it) => it !== path))}>
              {folderName(path)} ×
            </button>
          ))}
        </div>
      )}
      {children}
      <Problem text={attempt.error} onDismiss={attempt.dismiss} />
      <label class="attach" title="Attach a file">
        +
        <input
          type="file"
          multiple
          aria-label="Attach a file"
          onChange={({ currentTarget }) => {
            attach(currentTarget.files);
            // Or choosing the same file again would be no change.
            currentTarget.value = "";
          }}
        />
      </label>
      <button type="submit" class={rows > 1 ? "primary" : ""} disabled={attempt.blocked || !text.trim()}>
        {button}
      </button>
    </form>
  );
}

export function SlashReply({
  reply,
  onPick,
  onClose,
}: {
  reply: SayResult;
  onPick(line: string): Promise<unknown>;
  onClose(): void;
}): JSX.Element {
  const { text, verbatim, pick } = reply;
  const task = useContext(CurrentTask);
  const attempt = useAttempt();
  useLayoutEffect(attempt.dismiss, [reply]);
  return (
    <output class="reply">
      <pre tabIndex={0}>{verbatim ? text : withButtons(text ?? pick?.title ?? "", task)}</pre>
      <Problem text={attempt.error} onDismiss={attempt.dismiss} />
      <div class="buttons">
        {pick?.options.map(({ label, line }) => (
          <AttemptButton key={line} attempt={attempt} work={() => onPick(line)}>
            {label}
          </AttemptButton>
        ))}
        <button type="button" class="quiet" onClick={onClose}>
          Dismiss
        </button>
      </div>
    </output>
  );
}
