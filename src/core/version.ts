const PRERELEASE = /^(\d+\.\d+\.\d+)-/;

/** Numbers are compared as numbers, so 2.10 is newer than 2.9. A release is newer than its own prereleases. */
export function isNewer(version: string, than: string): boolean {
  if (PRERELEASE.exec(version)?.[1] === than) return false;
  return PRERELEASE.exec(than)?.[1] === version || version.localeCompare(than, "en", { numeric: true }) > 0;
}
