/** An @ in the middle of a word, as in an e-mail address, or inside code, is no tag. */
const TAG = /`[^`]*`|(?<=^|[\s(])@(?:"([^"\n]+)"|([^\s"]*[^\s".,;:!?)]))/g;

export function mentionsIn(text: string): string[] {
  return [...new Set([...text.matchAll(TAG)].flatMap(([, quoted, bare]) => quoted ?? bare ?? []))];
}
