import { Marked, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h, type JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { replaceFormulas } from "../../presenters/formulas.js";
import { useLoaded } from "./hooks.js";

// Foreign text becomes elements only through this file, and never passes through innerHTML.

const parser = new Marked({ gfm: true, breaks: true });
const MAX_HIGHLIGHTED_CHARS = 20_000;

export function Code({ code, language = "" }: { code: string; language?: string }): JSX.Element {
  const highlighter = useLoaded(() => import("../../presenters/highlight.js"));
  const pieces = useMemo(
    () => (code.length < MAX_HIGHLIGHTED_CHARS && highlighter?.tokenize(code, language)) || [{ text: code }],
    [highlighter, code],
  );
  return <>{pieces.map(({ text, scope }) => (scope ? h("span", { class: `token-${scope}` }, text) : text))}</>;
}

function Formula({ source }: { source: string }): JSX.Element {
  const katex = useLoaded(() => import("katex"));
  const element = useRef<HTMLSpanElement>(null);
  useEffect(() => {
    if (!element.current) return;
    const options = {
      output: "mathml",
      displayMode: source.startsWith("$$"),
      throwOnError: false,
      strict: false,
    } as const;
    element.current.textContent = source;
    katex?.default.render(source.replace(/^\$+|\$+$/g, ""), element.current, options);
  }, [katex, source]);
  return <span ref={element} />;
}

const row = (cells: Tokens.TableCell[], tag: "th" | "td"): JSX.Element =>
  h(
    "tr",
    null,
    cells.map((cell) => h(tag, null, renderAll(cell.tokens))),
  );

const renderAll = (tokens: Token[] = []): ComponentChildren => tokens.map((token) => renderToken(token as MarkedToken));

function renderToken(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "heading":
      return <p class="heading">{renderAll(token.tokens)}</p>;
    case "paragraph":
      return <p>{renderAll(token.tokens)}</p>;
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, renderAll(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "code":
      return (
        <pre>
          <Code code={token.text} language={token.lang} />
        </pre>
      );
    case "codespan":
      return /^\$.+\$$/.test(token.text) ? <Formula source={token.text} /> : <code>{token.text}</code>;
    case "list":
      return h(
        token.ordered ? "ol" : "ul",
        { start: token.start || undefined },
        token.items.map((item) => h("li", null, renderAll(item.tokens))),
      );
    case "table":
      return (
        <table>
          <thead>{row(token.header, "th")}</thead>
          <tbody>{token.rows.map((cells) => row(cells, "td"))}</tbody>
        </table>
      );
    case "link":
    case "image":
      return /^https?:\/\//i.test(token.href) ? (
        <a href={token.href} title={token.href} target="_blank" rel="noreferrer">
          {token.text || token.href}
        </a>
      ) : (
        token.raw
      );
    case "text":
      return token.tokens ? renderAll(token.tokens) : token.text;
    case "escape":
      return token.text;
    case "space":
    case "def":
      return null;
    default:
      return token.raw;
  }
}

const asCodeSpan = (formula: string): string => `\`${formula.replaceAll("\n", " ")}\``;

export function Markdown({ text }: { text: string }): JSX.Element {
  const content = useMemo(() => renderAll(parser.lexer(replaceFormulas(text, asCodeSpan))), [text]);
  return <div class="prose">{content}</div>;
}

/** A message under the name of whoever said it. `kind` is a further CSS class. */
export const Said = ({ label, text, kind = "" }: { label: string; text: string; kind?: string }): JSX.Element => (
  <div class={`said ${kind}`}>
    <span class="label">{label}</span>
    <Markdown text={text} />
  </div>
);
