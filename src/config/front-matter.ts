import { isMap, isNode, isScalar, parseDocument } from "yaml";

const PARTS = /^(?:---[ \t]*\n([\s\S]*?)\n---[ \t]*(?:\n|$))?([\s\S]*)$/;
/** People write "description: Use when: …" and "argument-hint: [a] [b]". To YAML the next keys would belong to these. */
const UNQUOTED = /(?<=^[\w-]+: +)(?:[^\s"'{[|>].*: .*|\[.*\] +[^\s#].*)$(?!\n[ \t])/gm;

/** A Markdown file's YAML front matter, with its keys in lower case, and the rest of the file. */
export function splitFrontMatter(text: string): { fields: Record<string, string | undefined>; body: string } {
  const [, written = "", body = ""] = PARTS.exec(text) ?? [];
  const head = written.replace(UNQUOTED, (value) => JSON.stringify(value.trim()));
  const { contents } = parseDocument(head, { schema: "failsafe" });
  const fields = (isMap(contents) ? contents.items : []).map(({ key, value }) => {
    // A list or a map is kept as it was written.
    const asWritten = isNode(value) ? head.slice(value.range[0], value.range[1]) : "";
    const source = isScalar(value) ? String(value.value) : asWritten;
    return [String(key).toLowerCase(), source.replace(/\s+/g, " ").trim()];
  });
  return { fields: Object.fromEntries(fields), body };
}

/** The same with its keys and values as YAML has them, or as text where it is not valid YAML. */
export function frontMatterOf(text: string): { fields: Record<string, unknown>; body: string } {
  const [, head = "", body = ""] = PARTS.exec(text) ?? [];
  // People leave a glob unquoted, and YAML takes its * for an alias.
  const document = parseDocument(head.replace(/(?<=^ *(?:-|\w+:) +)\*.*/gm, (glob) => JSON.stringify(glob.trim())));
  try {
    return document.errors.length === 0 && isMap(document.contents)
      ? { fields: document.toJS(), body }
      : splitFrontMatter(text);
  } catch {
    return splitFrontMatter(text);
  }
}
