// A check that says which files it saw, as a digest of their names and git ids. It fails if one is called `broken`.
const { createHash } = require("node:crypto");
const { existsSync, readdirSync, readFileSync, readlinkSync } = require("node:fs");

const sha1 = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash("sha1")).digest("hex");
const bytes = (path) => Buffer.from(`./${path}`, "latin1");

function list(folder) {
  return readdirSync(bytes(folder), { withFileTypes: true, encoding: "latin1" }).flatMap((entry) => {
    const path = folder + entry.name;
    if (entry.name === ".git") return [];
    if (entry.isDirectory()) return list(`${path}/`);
    const content = entry.isFile() ? readFileSync(bytes(path)) : readlinkSync(bytes(path), "buffer");
    return `${sha1(`blob ${content.length}\0`, content)}\t${path}`;
  });
}

if (existsSync("broken")) process.exit(1);
console.log(`saw-${sha1(list("").sort().join("\0"))}`);
