/** Numbers are compared as numbers, so 2.10 is newer than 2.9. */
export const isNewer = (version: string, than: string): boolean =>
  version.localeCompare(than, "en", { numeric: true }) > 0;
