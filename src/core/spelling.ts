import { distance } from "fastest-levenshtein";

/** The candidate that `word` is most likely a slip for, whatever its case or separators. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const bare = (text: string): string => text.toLowerCase().replace(/[-_ ]/g, "");
  const ranked = candidates.map((candidate) => ({ candidate, edits: distance(bare(word), bare(candidate)) }));
  const [best] = ranked.sort((a, b) => a.edits - b.edits);
  return best && best.edits <= Math.max(2, word.length / 4) ? best.candidate : undefined;
}
