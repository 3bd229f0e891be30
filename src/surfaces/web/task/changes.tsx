import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { DiffLine } from "../../../core/diff.js";
import { escapeInvisible, plural } from "../../../core/format.js";
import type { TaskView } from "../../../core/view.js";
import { FileView, filesOf } from "../diff.js";
import { act, useQuery } from "../hub.js";
import { Empty, folderName, Problem, Segments, useAttempt, useKept } from "../parts.js";

const FILES_AT_ONCE = 12;

interface Comment {
  place: string;
  code: string;
  text: string;
}

const placeOf = (path: string, { after, before }: DiffLine): string =>
  after ? `${path}:${after}` : `${path}, removed line ${before}`;

export function Changes({ task, onShown }: { task: TaskView; onShown(tree: string): void }): JSX.Element {
  const staleOn = ({ task: id, type }: { task: number; type: string }): boolean =>
    id === task.id && /^(run\.changed|workspace\.|fact\.)/.test(type);
  const { data, error } = useQuery("diff", { task: task.id }, { staleOn });
  const files = useMemo(() => filesOf(data?.diff ?? ""), [data]);
  useEffect(() => void (data?.tree && onShown(data.tree)), [data]);
  const [layout, setLayout] = useKept<"unified" | "split">("layout", "unified");
  const [comments, setComments] = useKept<Comment[]>(`comments ${task.id}`, []);
  const [only, setOnly] = useState<string>();
  const attempt = useAttempt();
  if (!data) return <Problem text={error} />;
  if (files.length === 0)
    return (
      <Empty title="No changes yet">
        <p>What the agent changes shows here.</p>
      </Empty>
    );

  const written = comments.filter(({ text }) => text.trim());
  const folders = new Map<string, typeof data.files>();
  for (const file of data.files) {
    const folder = file.path.slice(0, file.path.lastIndexOf("/") + 1);
    folders.set(folder, [...(folders.get(folder) ?? []), file]);
  }
  const shown = files.filter(({ path }) => only === undefined || path === only);
  const without = (place: string): Comment[] => comments.filter((it) => it.place !== place);

  async function sendBack(): Promise<void> {
    const message = [
      "Please address these review comments.",
      ...written.map(({ place, code, text }) => `${place}\n> ${code}\n${text}`),
    ].join("\n\n");
    await act(["ready", "failed", "in_review"].includes(task.state) ? "rerun" : "steer", { task: task.id, message });
    setComments([]);
  }

  function commentBox(comment: Comment | undefined): JSX.Element | undefined {
    return (
      comment && (
        <div class="comment">
          <textarea
            aria-label={`Comment on ${comment.place}`}
            placeholder="What should change here?"
            rows={2}
            value={comment.text}
            ref={(box) => void (comment.text === "" && box?.focus())}
            onInput={(event) =>
              setComments(comments.map((it) => (it === comment ? { ...it, text: event.currentTarget.value } : it)))
            }
          />
          <button type="button" onClick={() => setComments(without(comment.place))}>
            Remove
          </button>
        </div>
      )
    );
  }

  return (
    <>
      <div class="toolbar">
        <span class="muted grow">
          {plural(files.length, "file")}
          {task.ending ? "" : " · press a line's number to comment"}
        </span>
        <Segments
          label="Layout"
          value={layout}
          onChange={setLayout}
          options={[
            ["unified", "Unified"],
            ["split", "Split"],
          ]}
        />
        {written.length > 0 && (
          <button type="button" class="primary" disabled={attempt.blocked} onClick={() => attempt.run(sendBack)}>
            Send {plural(written.length, "comment")}
          </button>
        )}
      </div>
      <Problem text={attempt.error} />
      <div class="changes">
        <nav class="tree" aria-label="Changed files">
          {[...folders].map(([folder, inside]) => (
            <div key={folder}>
              {folder && <div class="muted">{escapeInvisible(folder)}</div>}
              {inside.map(({ path, added, removed }) => (
                <button
                  key={path}
                  type="button"
                  class={folder ? "nested" : ""}
                  aria-pressed={path === only}
                  onClick={() => setOnly(path === only ? undefined : path)}
                >
                  <span class="grow">{escapeInvisible(folderName(path))}</span> <span class="good">+{added ?? 0}</span>{" "}
                  <span class="bad">−{removed ?? 0}</span>
                </button>
              ))}
            </div>
          ))}
        </nav>
        <div class="files">
          {shown.slice(0, FILES_AT_ONCE).map((file) => (
            <FileView
              key={file.path}
              file={file}
              split={layout === "split"}
              below={(line) => commentBox(comments.find(({ place }) => place === placeOf(file.path, line)))}
              onComment={
                task.ending
                  ? undefined
                  : (line) => {
                      const place = placeOf(file.path, line);
                      if (without(place).length === comments.length)
                        setComments([...written, { place, code: line.text, text: "" }]);
                    }
              }
            />
          ))}
          {shown.length > FILES_AT_ONCE && (
            <p class="muted">Pick any of the other {shown.length - FILES_AT_ONCE} files from the list.</p>
          )}
        </div>
      </div>
    </>
  );
}
