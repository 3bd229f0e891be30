// Becomes dist/load.js. Compiling is much of a command's time, and Node 20 keeps no compile cache, so the build
// stores V8's bytecode beside each chunk. Another version of V8 rejects it and compiles the source as usual.
const { openSync, readdirSync, readFileSync } = require("node:fs");
const { Script } = require("node:vm");

const modules = new Map();
const packed = new Map();
const descriptors = new Map();

/** What `read` gives, or undefined if an upgrade has taken the file away. */
function unlessGone(read) {
  try {
    return read();
  } catch (error) {
    if (error.code === "ENOENT") return undefined;
    throw error;
  }
}

/** An upgrade deletes the chunks, so a process that lasts holds open those that it may yet need. */
function holdChunks() {
  for (const name of unlessGone(() => readdirSync(__dirname)) ?? []) {
    const file = `${__dirname}/${name}`;
    if (name.endsWith(".js") && !modules.has(`./${name}`))
      descriptors.set(
        file,
        unlessGone(() => openSync(file)),
      );
  }
}

function compile(filename, cachedData) {
  const text = readFileSync(descriptors.get(filename) ?? filename, "utf8");
  const source = `(function(module,exports,require,__filename){${text}\n})`;
  return new Script(source, { filename, cachedData });
}

function load(name) {
  if (!name.startsWith("./")) return require(name);
  if (!modules.has(name)) {
    const [file, chunk] = [__dirname + name.slice(1), { exports: {} }];
    modules.set(name, chunk);
    // A chunk is named by its content, so bytecode of that name from another build is still its own.
    const bytecode = () => unlessGone(() => readFileSync(`${file}.v8`));
    (packed.get(name) ?? compile(file, bytecode()).runInThisContext())(chunk, chunk.exports, load, file);
  }
  return modules.get(name).exports;
}

/** For a file that brings other chunks with it. */
load.define = (name, run) => packed.set(name, run);

module.exports = { compile, holdChunks, load };
