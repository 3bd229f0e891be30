import { UsageError } from "../../core/errors.js";

/** Commander drops the `--`, without which a path could not be told from an id. */
export function splitAtDashes(
  command: string,
  args: (string | undefined)[],
): { id: string | undefined; paths: string[] } {
  const dashes = process.argv.indexOf("--", 2);
  const paths = dashes === -1 ? [] : process.argv.slice(dashes + 1);
  const [id, ...extra] = args.slice(0, args.length - paths.length);
  if (extra.length > 0) throw new UsageError(`Paths go after two dashes: baton ${command} ${id} -- ${extra.join(" ")}`);
  return { id, paths };
}
