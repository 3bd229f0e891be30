// The notices of every package that has bytes in the bundles, be they code, styles or fonts.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

/**
 * The licences that allow bundling with a notice. A package must name one exactly, so that a new licence, or a new
 * combination, is read by a person before it is added. MPL-2.0 also asks for the way to the source, which each notice has.
 */
const ALLOWED = [
  "0BSD",
  "Apache-2.0",
  "BlueOak-1.0.0",
  "BSD-2-Clause",
  "BSD-3-Clause",
  "CC0-1.0",
  "ISC",
  "MIT",
  "MIT-0",
  "MPL-2.0",
  "OFL-1.1",
  "Unlicense",
];

const NOTICE_FILE = /^(licen[cs]e|copying|notice|copyright|third.?party|ofl)([-_.].*)?$/i;

const HEADING = `Baton's files include the software below, each under its own licence. Each package is used as it was
published, and its source can be had from the npm registry under the name and version given.`;

/** The comment with which a bundler starts each file of another package. */
const BUNDLER_COMMENT = /^\/\/(?:#region)? \S*node_modules\/((?:@[^/]+\/)?[^/]+)\/\S+$/gm;

function readPackage(folder, container) {
  const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder, { withFileTypes: true }).filter((it) => it.isFile() && NOTICE_FILE.test(it.name));
  const texts = files.map((it) => readFileSync(join(folder, it.name), "utf8").replaceAll("\r\n", "\n").trim());
  return {
    ...manifest,
    texts,
    title: `${manifest.name} ${container ? `inside ${container.title}` : manifest.version}`,
  };
}

/** A package may be published with others bundled into it. Their licences are read from copies that are installed. */
function packagesInside(root, container, files) {
  const comments = [...files].flatMap((file) => [...readFileSync(file, "utf8").matchAll(BUNDLER_COMMENT)]);
  return [...new Set(comments.map(([, name]) => name))].map((name) => {
    const folder = join(root, "node_modules", name);
    if (existsSync(folder)) return readPackage(folder, container);
    throw new Error(`${container.title} has ${name} bundled into it. For its licence, add that to devDependencies.`);
  });
}

function bundledPackages(root, metafiles) {
  const inputs = metafiles.flatMap(({ outputs }) => Object.values(outputs)).flatMap((it) => Object.entries(it.inputs));
  const filesByFolder = new Map();
  for (const [path, { bytesInOutput }] of inputs) {
    // A plugin's namespace may come first.
    const [, file, name] = /^(?:[\w-]+:)?((.*node_modules\/(?:@[^/]+\/)?[^/]+).*)/.exec(path) ?? [];
    if (!file || bytesInOutput === 0) continue;
    const folder = resolve(root, name);
    filesByFolder.set(folder, (filesByFolder.get(folder) ?? new Set()).add(resolve(root, file)));
  }
  return [...filesByFolder].flatMap(([folder, files]) => {
    const container = readPackage(folder);
    return [container, ...packagesInside(root, container, files)];
  });
}

/** Some packages name a licence but leave out its text. Another's copy then gives the terms. */
const withSameTerms = ({ license }, packages) => packages.find((it) => it.license === license && it.texts.length > 0);

function faultOf(it, packages) {
  const { title, license } = it;
  if (!license) return `${title} names no licence.`;
  if (!ALLOWED.includes(license))
    return `${title} is under ${JSON.stringify(license)}, which is not known to allow bundling.`;
  if (!withSameTerms(it, packages)) return `${title} comes without the text of its licence.`;
  return undefined;
}

function noticeOf(it, packages) {
  const { title, name, license, texts, author } = it;
  const holder = author?.name ?? (author || `the authors of ${name}`);
  const reference = `Copyright ${holder}. It has no licence file. The terms are those printed here for ${withSameTerms(it, packages).title}.`;
  return [`${title} (${license})`, ...(texts.length > 0 ? texts : [reference])].join("\n\n");
}

/** Throws if a package may not be bundled. */
export function thirdPartyNotices(root, metafiles) {
  const packages = bundledPackages(root, metafiles).sort((a, b) => a.title.localeCompare(b.title, "en"));
  const faults = packages.flatMap((it) => faultOf(it, packages) ?? []);
  if (faults.length > 0) throw new Error(`${faults.join("\n")}\nRemove the package, or see scripts/build/notices.js.`);
  const notices = new Set(packages.map((it) => noticeOf(it, packages)));
  return `${[HEADING, ...notices].join(`\n\n${"=".repeat(100)}\n`)}\n`;
}
