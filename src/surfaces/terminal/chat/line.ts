import type { RequestView } from "../../../core/view.js";

/** What the person has sent from the text box. */
export interface Line {
  text: string;
  /** It starts with a folded paste, whose first character they have not seen. So it is never a command. */
  isPasted?: boolean;
  /** The request that was on the screen as they began it. */
  request?: RequestView;
  /** The answer to that request, if the line is the number of one. */
  choice?: string;
}

/** Not a Markdown image, which starts with the same character. */
export const shellCommandIn = (text: string): string | undefined => /^!(?!\[)\s*(\S[\s\S]*)$/.exec(text)?.[1];
