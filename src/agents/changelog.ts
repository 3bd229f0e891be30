import { Lexer, type MarkedToken, type Token } from "marked";
import { isNewer } from "../core/version.js";

export interface Release {
  version: string;
  /** `matters`: it touches flags, permissions or resume, on which Baton relies. */
  notes: { text: string; matters: boolean }[];
}

const MATTERS =
  /(^|[\s`])--\w|\b(flags?|permissions?|approvals?|sandbox\w*|hooks?|resum\w+|sessions?|stream-json|app-server|acp)\b/i;

/** Inline Markdown is left as it was written. */
const blocksOf = (markdown: string): Token[] => new Lexer().blockTokens(markdown.replace(/\r\n?/g, "\n"));

/** The text of each list item, with nested items after their parent. */
function itemsIn(blocks: Token[]): string[] {
  const items = (blocks as MarkedToken[]).flatMap((block) => (block.type === "list" ? block.items : []));
  return items.flatMap(({ tokens }) => {
    const own = tokens.filter(({ type }) => type === "text" || type === "paragraph");
    const text = own.map(({ raw }) => raw).join(" ");
    return [text.replace(/\s+/g, " ").trim(), ...itemsIn(tokens)].filter(Boolean);
  });
}

function release(title: string, blocks: Token[]): Release[] {
  const version = /\d+\.\d+\.\d+/.exec(title)?.[0];
  const notes = itemsIn(blocks).map((text) => ({ text, matters: MATTERS.test(text) }));
  return version ? [{ version, notes }] : [];
}

function releasesInChangelog(markdown: string): Release[] {
  const sections: { title: string; blocks: Token[] }[] = [];
  for (const block of blocksOf(markdown)) {
    if (block.type === "heading" && block.depth === 2) sections.push({ title: block.text, blocks: [] });
    else sections.at(-1)?.blocks.push(block);
  }
  return sections.flatMap(({ title, blocks }) => release(title, blocks));
}

function releasesOnGitHub(json: string): Release[] {
  const published: { tag_name?: string; body?: string; prerelease?: boolean }[] = JSON.parse(json);
  return published.flatMap(({ tag_name = "", body, prerelease }) =>
    prerelease ? [] : release(tag_name, blocksOf(body ?? "")),
  );
}

/** From GitHub's list of releases or a Markdown changelog, newest first. */
export function parseFeed(feed: string): Release[] {
  const releases = feed.trimStart().startsWith("[") ? releasesOnGitHub(feed) : releasesInChangelog(feed);
  return releases.sort((a, b) => (isNewer(a.version, b.version) ? -1 : 1));
}
