/** What a typed answer to a yes-or-no request means. Anything but a yes is a no, with that as its reason. */
export function readVerdict(typed: string): ["allow" | "reject", { always?: boolean; reason?: string }] {
  const text = typed.trim();
  if (/^(y|yes|a|always)$/i.test(text)) return ["allow", { always: /^a/i.test(text) }];
  return ["reject", { reason: /^no?$/i.test(text) ? undefined : text }];
}
