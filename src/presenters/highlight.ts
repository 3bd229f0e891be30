import hljs from "highlight.js/lib/common";

const ENTITIES: Record<string, string> = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"', "&#x27;": "'" };

/** Code as pieces of plain text, each with what it is, such as "keyword". A line break is a piece of its own. */
export function tokenize(code: string, language: string): { text: string; scope?: string }[] {
  if (!hljs.getLanguage(language)) return [{ text: code }];
  const html = hljs.highlight(code, { language }).value;
  const scopes: string[] = [];
  return [...html.matchAll(/<span class="(?:hljs-)?(\w+)[^>]*>|<\/span>|[^<\n]+|\n/g)].flatMap(([piece, scope]) => {
    if (scope) scopes.push(scope);
    else if (piece === "</span>") scopes.pop();
    return piece.startsWith("<")
      ? []
      : { scope: scopes.at(-1), text: piece.replace(/&[#\w]+;/g, (entity) => ENTITIES[entity] ?? entity) };
  });
}
