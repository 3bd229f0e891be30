/** Code comes first so that it is passed over. Prices, as in "$5 or $6", are no formula. */
const FORMULA = /```[\s\S]*?(?:```|$)|`[^`\n]*`|\$\$[\s\S]+?\$\$|\$(?=\S)[^$\n`]*?(?<=\S)\$(?!\d)/g;

/** Markdown with each formula rewritten, before a parser can take its underscores for emphasis. */
export function replaceFormulas(markdown: string, rewrite: (formula: string) => string): string {
  return markdown.replace(FORMULA, (match) => (match.startsWith("`") ? match : rewrite(match)));
}
