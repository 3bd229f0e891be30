import { type Checkout, type GitOptions, gitOutput } from "./git.js";

export const OBJECT_ID = /^([0-9a-f]{40}|[0-9a-f]{64})$/;
const KEPT_MS = 2000;
const recent = new Map<string, Promise<string>>();

/**
 * For a command whose output depends only on these objects. Around a run several readers ask the same, and since an id
 * always names the same content, they share one answer.
 */
export function queryObjects(
  checkout: Checkout,
  objects: string[],
  args: string[],
  options: Pick<GitOptions, "encoding"> & { input?: string } = {},
): Promise<string> {
  if (!objects.every((name) => OBJECT_ID.test(name))) return gitOutput(checkout, args, options);
  const key = JSON.stringify([checkout.commonDir ?? checkout.root, args, options]);
  const answer = recent.get(key) ?? gitOutput(checkout, args, options);
  if (!recent.has(key)) {
    const forget = (): boolean => recent.delete(key);
    recent.set(key, answer);
    answer.then(() => setTimeout(forget, KEPT_MS).unref(), forget);
  }
  return answer;
}
