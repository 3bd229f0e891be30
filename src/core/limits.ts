/** The most that a request, note, answer or message may hold. */
export const MAX_TEXT_BYTES = 1024 * 1024;
export const TEXT_TOO_LONG = "is over the limit of 1 MB. Put the bulk in a file and name it, or use --attach";

/** Of one file that a page shows whole. */
export const MAX_SHOWN_BYTES = 5_000_000;
