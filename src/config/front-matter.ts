import { isMap, isNode, isScalar, parseDocument } from "yaml";

/** A Markdown file's YAML front matter, with its keys in lower case, and the rest of the file. */
export function splitFrontMatter(text: string): { fields: Record<string, string | undefined>; body: string } {
  const [, head = "", body = ""] = /^(?:---[ \t]*\n([\s\S]*?)\n---[ \t]*(?:\n|$))?([\s\S]*)$/.exec(text) ?? [];
  const { contents } = parseDocument(head, { schema: "failsafe" });
  const fields = (isMap(contents) ? contents.items : []).flatMap(({ key, value }) => {
    // People write "description: Use when: …", which YAML takes for a map. It is kept as they wrote it.
    const written = isScalar(value)
      ? String(value.value)
      : isNode(value)
        ? head.slice(value.range[0], value.range[1])
        : "";
    return [[String(key).toLowerCase(), written.replace(/\s+/g, " ").trim()]];
  });
  return { fields: Object.fromEntries(fields), body };
}
