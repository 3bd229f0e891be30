import { build } from "esbuild";
import { expect, test } from "vitest";
import { thirdPartyNotices } from "../../scripts/build/notices.js";
import { writeFiles } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";

/** The notices of a script and a style sheet that use these packages. `unused` is imported, but shaken out. */
async function noticesOf(manifests, files = {}) {
  const root = scratchFolder();
  for (const [name, manifest] of Object.entries({ ...manifests, unused: { license: "GPL-3.0-only" } })) {
    writeFiles(`${root}/node_modules/${name}`, {
      "package.json": JSON.stringify({ name, version: "1.0.0", ...manifest }),
      "index.js": name === "unused" ? "export const nothing = 0;" : `console.log("${name}");`,
    });
  }
  const imports = [...Object.keys(manifests), "unused"].filter((it) => it !== "font").map((it) => `import "${it}";`);
  writeFiles(root, { "app.js": imports.join("\n"), "style.css": "", ...files });
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: ["app.js", "style.css"],
    outdir: "out",
    loader: { ".woff2": "file" },
    bundle: true,
    write: false,
    metafile: true,
  });
  return thirdPartyNotices(root, [metafile]);
}

test("the notices hold the licence of each package that is bundled, fonts too", async () => {
  const notices = await noticesOf(
    { "@scope/code": { license: "MIT" }, font: { license: "OFL-1.1" }, bare: { license: "MIT", author: "Bare Ltd" } },
    {
      "node_modules/@scope/code/License.md": "The terms\r\nof code\r\n",
      "node_modules/@scope/code/NOTICE": "A notice",
      "node_modules/font/OFL.txt": "The terms of the font",
      "node_modules/font/a.woff2": "glyphs",
      "style.css": '@font-face { src: url("font/a.woff2"); }',
    },
  );
  expect(notices.split(/\n+=+\n/).slice(1)).toEqual([
    "@scope/code 1.0.0 (MIT)\n\nThe terms\nof code\n\nA notice",
    "bare 1.0.0 (MIT)\n\nCopyright Bare Ltd. It has no licence file. The terms are those printed here for @scope/code 1.0.0.",
    "font 1.0.0 (OFL-1.1)\n\nThe terms of the font\n",
  ]);
});

test.for([
  [{ license: "GPL-3.0-only" }, 'code 1.0.0 is under "GPL-3.0-only", which is not known to allow bundling.'],
  [{ license: "(MIT AND AGPL-3.0-only)" }, "not known to allow bundling"],
  [{ license: "UNLICENSED" }, "not known to allow bundling"],
  [{}, "code 1.0.0 names no licence."],
  [{ license: "ISC" }, "code 1.0.0 comes without the text of its licence."],
])("a package with %j fails the build", async ([manifest, fault]) => {
  await expect(noticesOf({ code: manifest })).rejects.toThrow(fault);
});

test("a package that comes bundled inside another has its notice too, or fails the build", async () => {
  const holding = (name) => ({
    "node_modules/outer/LICENSE": "The outer terms",
    "node_modules/outer/index.js": `//#region ../node_modules/.pnpm/${name}@2.0.0/node_modules/${name}/index.js\nconsole.log(1);`,
    "node_modules/inner/package.json": JSON.stringify({ name: "inner", version: "2.1.0", license: "ISC" }),
    "node_modules/inner/LICENSE": "The inner terms",
  });
  const outer = { outer: { license: "MIT" } };
  expect(await noticesOf(outer, holding("inner"))).toContain("inner inside outer 1.0.0 (ISC)\n\nThe inner terms");
  await expect(noticesOf(outer, holding("absent"))).rejects.toThrow("outer 1.0.0 has absent bundled into it.");
});
