import { readFileSync } from "node:fs";
import { join } from "node:path";
import { marked, type Token } from "marked";
import { ROOT } from "./environment.js";

/** Every Markdown token of a page, at any depth. */
export function tokensOf(page: string): Token[] {
  const tokens: Token[] = [];
  marked.walkTokens(marked.lexer(readFileSync(join(ROOT, page), "utf8")), (token) => void tokens.push(token));
  return tokens;
}

export function codeBlocksOf(page: string): { lang: string; text: string }[] {
  return tokensOf(page).flatMap((token) => (token.type === "code" ? { lang: token.lang, text: token.text } : []));
}
