import { once } from "node:events";
import { chmodSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { parseArguments } from "../../src/agents/builtin/calls.js";
import { cutPoint } from "../../src/agents/builtin/history.js";
import { tierOf } from "../../src/agents/builtin/tools/catalogue.js";
import { replaceOnce } from "../../src/agents/builtin/tools/write.js";
import { fetchPage, isPublicAddress } from "../../src/agents/builtin/web-page.js";
import { ollamaAddress } from "../../src/models/providers.js";
import { listProcesses } from "../../src/system/process-table.js";
import { builtinWith, createBench } from "../support/agent-bench.js";
import { writeFiles } from "../support/files.js";
import { read, say, shell, tooLong, tool, write } from "../support/model/replies.js";
import { latch, present } from "../support/world.js";

/** Makes the calls in one turn, and returns what the model is told. */
async function calling(files, calls, { settings, job, prepare } = {}) {
  const bench = await createBench(builtinWith(settings), calls, say("Done."));
  writeFiles(bench.workspace, files);
  prepare?.(bench.workspace);
  expect(await bench.run(job?.(bench))).toEqual({ type: "finished", text: "Done." });
  const results = bench.model.requests[1].messages.filter(({ role }) => role === "tool").map(({ text }) => text);
  return { ...bench, results };
}

async function serve(handler, host = "127.0.0.1") {
  const server = createServer(handler);
  await once(server.listen(0, host), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://${host}:${server.address().port}`;
}

test.for([
  ["CRLF and a BOM", "\xef\xbb\xbfa\r\nb\r\nc", "a\nb", "a\nx\ny", "\xef\xbb\xbfa\r\nx\r\ny\r\nc", ""],
  ["mixed endings", "a\nb\r\nc\r\nd\n", "b\nc\nd", "b\nc\ne", "a\nb\r\nc\r\ne\n", ""],
  ["Latin-1", "caf\xe9 = 1\n", "= 1", "= $&", "caf\xe9 = $&\n", ""],
  [
    "other indentation",
    "if (a) {\n\tgo(1);  \n}\n",
    "if (a) {\n    go(1);\n}",
    "if (a) {\n    go(1);\n    go(2);\n}",
    "if (a) {\n\tgo(1);  \n\tgo(2);\n}\n",
    "whitespace",
  ],
  ["spaces for tabs", "a {\n\tb;\n}\n", "b;", "if (c) {\n        b;\n    }", "a {\n\tif (c) {\n\t\tb;\n\t}\n}\n", ""],
  [
    "too few spaces",
    "def a():\n    return x\n",
    "  return x",
    "  y = 2\n  return y",
    "def a():\n    y = 2\n    return y\n",
    "",
  ],
  ["one level for two", "{\n\t\tx();\n}\n", "\t\tx();", "    x();\n    y();", "{\n\t\tx();\n\t\ty();\n}\n", ""],
  ["tabs for spaces", "{\n  x();\n}\n", "  x();", "\tx();\n\ty();", "{\n  x();\n  y();\n}\n", ""],
  ["a raw string", "{\n\tx()\n}\n", "x()", "x(`key:\n  sub: 1`)", "{\n\tx(`key:\n  sub: 1`)\n}\n", ""],
  ["spaces in mid-line", "\ta =1\n", "1", "  2", "\ta =  2\n", ""],
  [
    "a slip in a context line",
    "// the colour of the button\nlet a = 1;\n",
    "// the color of the button\nlet a = 1;",
    "// the color of the button\nlet a = 2;",
    "// the colour of the button\nlet a = 2;\n",
    "approximately",
  ],
])("an edit keeps every other byte: %s", ([, file, from, to, text, remark]) => {
  expect(replaceOnce(file, from, to)).toEqual({ text, remark: expect.stringContaining(remark) });
});

test.for([
  ["a\na\n", "a", /2 places/],
  ["  go(1, 2)\n\tgo(1, 2)\n", "go(1,  2)", /2 places/],
  ["let total = 1;\n", "let other = 2;", /not in the file/],
])("an edit that is not unique or not close is refused", ([file, from, message]) => {
  expect(() => replaceOnce(file, from, "x")).toThrow(message);
});

test.for([" ", "\t"])("an exact edit is a plain replacement where all is indented with %j", (blank) => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", blank, "\n", "$", "\xff") });
  const property = fc.property(text, text, text, text, (before, from, to, after) => {
    expect(replaceOnce(`${before}<${from}>${after}`, `<${from}>`, to).text).toBe(before + to + after);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test.for([
  ['```json\n{"a": "b"}\n```', { a: "b" }],
  ['Sure! {a: "b", c: [1,],} Hope that helps', { a: "b", c: [1] }],
  ["{'a': 'b'}", { a: "b" }],
  ['"{\\"a\\": 1}"', { a: 1 }],
  ['{"command": "rm -r build/tm', undefined],
  ['{"command": "rm -r {a,b}/tm', undefined],
  ['{"patches": [{"a": "b"}', undefined],
])("the arguments %s", ([text, value]) => expect(parseArguments(text)).toEqual(value));

test("near misses are corrected before the gate, and a hopeless or cut-off call never runs", async () => {
  const calls = [
    tool("Read", '{file_path: "src/Main.js", startLine: "2",}'),
    tool("write_file", { path: "x.txt" }),
    tool("teleport", {}),
    shell("touch ran.txt"),
    tooLong(),
  ];
  const { results, calls: judged, workspace } = await calling({ "src/main.ts": "one\r\ntwo\r\n" }, calls);
  expect(results).toEqual([
    "src/Main.js does not exist. This is src/main.ts:\n2\ttwo",
    expect.stringMatching(/"content" is missing. The schema of write_file is \{/),
    expect.stringContaining("The tools are: bash"),
    expect.stringContaining("output limit"),
  ]);
  expect(judged).toMatchObject([{ tool: "read_file", operations: [{ path: join(workspace, "src/main.ts") }] }]);
  expect(present(workspace, "ran.txt", "x.txt")).toEqual([]);
});

test("large, binary and missing files get a clear answer", async () => {
  const prepare = (root) => truncateSync(join(root, "big.log"), 100 * 2 ** 20);
  const files = { "big.log": "a line\n".repeat(100_000), "a.bin": Buffer.from([1, 0, 2]) };
  const edit = tool("edit_file", { path: "big.log", old_text: "a", new_text: "b" });
  const { results } = await calling(files, [read("big.log"), edit, read("a.bin"), read("nothing.txt")], { prepare });
  expect(results).toEqual(
    [/104857600 bytes. For more, use line_start: \d+/, /over 10 MB/, /is binary/, /does not exist/].map((it) =>
      expect.stringMatching(it),
    ),
  );
});

test("a line that is too long to show is named only if it was asked for", async () => {
  const upTo = (line_end) => tool("read_file", { path: "a.txt", line_end });
  const { results } = await calling({ "a.txt": `one\n${"x".repeat(2_000_000)}\nthree\n` }, [upTo(1), upTo(2)]);
  expect(results).toEqual(["1\tone", expect.stringMatching(/^1\tone\n2\t\[a line of \d+ bytes is not shown\]$/)]);
});

test("patches apply all or none, and a file keeps its mode and style", async () => {
  const patch = (...olds) =>
    tool("patch_file", {
      path: "run.sh",
      patches: olds.map((old_text) => ({ old_text, new_text: old_text.toUpperCase() })),
    });
  const { results, workspace } = await calling(
    { "run.sh": "one\ntwo\nthree\n", "dos.txt": "\ufeffa\r\n" },
    [patch("one", "four"), patch("two", "three"), write("dos.txt", "b\nc\n")],
    { prepare: (root) => chmodSync(join(root, "run.sh"), 0o755) },
  );
  expect(results[0]).toContain("Nothing was changed. In replacement 2");
  expect(["run.sh", "dos.txt"].map((name) => readFileSync(join(workspace, name), "utf8"))).toEqual([
    "one\nTWO\nTHREE\n",
    "\ufeffb\r\nc\r\n",
  ]);
  expect(statSync(join(workspace, "run.sh")).mode & 0o777).toBe(0o755);
});

test("an edit leaves alone a file that changed while it waited", async () => {
  const bench = await createBench(builtinWith(), write("README.md", "Mine\n"), say("Done."));
  const path = join(bench.workspace, "README.md");
  await bench.run({}, { authorize: async () => writeFileSync(path, "Theirs\n") ?? { type: "allow" } });
  expect(readFileSync(path, "utf8")).toBe("Theirs\n");
});

test("searches and git tools work, and show nothing that may not be read", async () => {
  const files = {
    "src/a.ts": "const Needle = 1;\n",
    ".env": "needle=1\n",
    "secret/b.ts": "needle\n",
    "README.md": "# Changed\n",
  };
  const calls = [
    tool("grep", { pattern: "n.edle", ignore_case: true }),
    tool("search_files", { pattern: "needle", include: ".env" }),
    tool("glob", { pattern: "*.ts" }),
    tool("list_directory", { path: "src" }),
    tool("edit_file", { path: ".env", old_text: "needle", new_text: "x" }),
    ...["git_status", "git_diff", "git_log"].map((name) => tool(name, {})),
  ];
  const { results } = await calling(files, calls, {
    job: ({ workspace }) => ({ unreadable: [join(workspace, "secret")] }),
  });
  expect(results.slice(0, 4)).toEqual(["src/a.ts:1:const Needle = 1;", "Nothing matches.", "src/a.ts", "a.ts"]);
  expect(results.slice(4)).toEqual(
    [/may not be read/, / M README.md/, /\+# Changed/, /Start/].map((it) => expect.stringMatching(it)),
  );
});

test("a command is bounded in time and output, leaves no process, and gets a hint", async () => {
  const calls = [
    tool("bash", { command: "sleep 600", timeout: 1 }),
    shell("node -p '\"x\".repeat(1e7)'"),
    shell("sleep 600 >/dev/null 2>&1 & echo $!"),
    shell("nonesuch"),
  ];
  const { results } = await calling({}, calls);
  expect(results[0]).toContain("ended after 1 s");
  expect(results[1]).toMatch(/^\[only the end is shown\]\nx{1000,40000}\n$/);
  expect(listProcesses().map(({ pid }) => pid)).not.toContain(Number(results[2]));
  expect(results[3]).toContain("Hint: That program is not installed");
});

test("neighbouring reads wait for the gate together", async () => {
  const bench = await createBench(builtinWith(), [read("README.md"), tool("list_directory", {})], say("Done."));
  const [both, asked] = [latch(), []];
  const authorize = async (call) => {
    if (asked.push(call) === 2) both.open();
    return both.opened.then(() => ({ type: "allow" }));
  };
  expect(await bench.run({}, { authorize })).toMatchObject({ type: "finished" });
});

test("a checklist keeps to its dependencies", async () => {
  const items = (first, second, depends_on = ["1"]) =>
    tool("task_list", {
      items: [
        { id: 1, title: "A", status: first },
        { id: 2, title: "B", status: second, depends_on },
      ],
    });
  const { results, eventsOf } = await calling({}, [
    items("pending", "done"),
    items("done", "done", ["2"]),
    items("done", "in-progress"),
  ]);
  expect(results).toEqual([
    expect.stringContaining("must wait"),
    expect.stringContaining("depends on itself"),
    "1 of 2 are done.",
  ]);
  expect(eventsOf("checklist")).toMatchObject([{ items: [{ id: "1" }, { status: "in_progress" }] }]);
});

test("sub-agents run at once, each with its own context, model and files", async () => {
  const [wrote, refused] = [latch(), latch()];
  const agents = [{ task: "First" }, { task: "Second" }, { task: "Look", kind: "reading" }];
  const reply = async ({ messages }) => {
    const [task, last] = [messages[0].text, messages.at(-1)];
    if (task === "Look" || last.text.startsWith("## Sub")) return say(last.text);
    if (last.role !== "tool") return (task === "Second" && (await wrote.opened)) || write("shared.txt", task);
    (task === "First" ? wrote : refused).open();
    return refused.opened.then(() => say(last.text));
  };
  const bench = await createBench(
    builtinWith({ models: { reading: "anthropic:claude-haiku-4-5" } }),
    tool("spawn_agents", { agents }),
    ...Array(6).fill(reply),
  );
  expect((await bench.run()).text).toMatch(/Created shared.txt[\s\S]*Another sub-agent is changing[\s\S]*Look/);
  expect(readFileSync(join(bench.workspace, "shared.txt"), "utf8")).toBe("First");
  const reader = bench.model.requests.find(({ text }) => text === "Look");
  expect(reader.model).toBe("claude-haiku-4-5");
  expect(reader.tools.filter((name) => /bash|write|edit|patch|spawn/.test(name))).toEqual([]);
  expect(bench.eventsOf("usage")).toHaveLength(7);
});

test("the project's facts and instructions reach the model", async () => {
  const files = {
    "AGENTS.md": "Use tabs",
    "claude.md": "\ufeffUse pnpm\r\n",
    "NEX.md": "Be brief",
    "package.json": '{"name":"thing"}',
    ".gitignore": "dist\n",
  };
  const [request] = (await calling(files, [read("README.md")])).model.requests;
  for (const text of ["Use tabs", "Use pnpm", "Be brief"]) expect(request.system).toContain(text);
  for (const text of ['"thing"', "# Sample", "dist", "Git branch: main"]) expect(request.text).toContain(text);
});

test("only public addresses count as public", () => {
  const refused = [
    "127.0.0.1",
    "10.1.2.3",
    "172.16.0.1",
    "192.168.1.1",
    "169.254.0.1",
    "100.64.0.1",
    "0.0.0.0",
    "::1",
    "fe80::1",
    "fd00::1",
    "::ffff:10.0.0.1",
    "64:ff9b::a00:1",
  ];
  expect(refused.filter(isPublicAddress)).toEqual([]);
  expect(["93.184.216.34", "2606:4700::1"].every(isPublicAddress)).toBe(true);
});

test("a page is read as text, and a redirect to a refused address is not followed", async () => {
  const reached = [];
  const inner = await serve((request, response) => reached.push(request.url) && response.end(), "127.0.0.2");
  const outer = await serve(({ url }, response) => {
    if (url !== "/page") return response.writeHead(302, { location: url === "/moved" ? "/page" : inner }).end();
    response
      .writeHead(200, { "content-type": "text/html" })
      .end("<nav>Menu</nav><h1>Title</h1><script>x()</script><p>a &amp; b</p>");
  });
  const options = {
    env: {},
    signal: AbortSignal.timeout(60_000),
    onRedirect: () => undefined,
    permits: (it) => it === "127.0.0.1",
  };
  expect(await fetchPage(`${outer}/moved`, options)).toBe("Title\n\na & b");
  await expect(fetchPage(`${outer}/away`, options)).rejects.toThrow("private address");
  expect((await calling({}, [tool("web_fetch", { url: inner })])).results).toEqual([
    expect.stringContaining("private address"),
  ]);
  expect(reached).toEqual([]);
});

test("a search goes to the configured address", async () => {
  const webSearchUrl = await serve(({ url }, response) =>
    response.end(
      `<p>Advert</p><a class="result__a" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fexample.com%2Fa">Title</a><a class="result__snippet">${new URL(url, "http://x").searchParams.get("q")}</a>`,
    ),
  );
  const { results } = await calling({}, [tool("web_search", { query: "a=1 #2" })], { settings: { webSearchUrl } });
  expect(results[0].replace(/\s+/g, " ")).toBe("Title https://example.com/a a=1 #2");
});

test("tiers follow a model's size, or the closest setting", () => {
  const models = ["local:qwen3:8b", "local:qwen3-coder", "ollama:qwen3-coder:480b", "openai:gpt-5.5"];
  expect(models.map((name) => tierOf(name, {}))).toEqual(["essential", "standard", "full", "full"]);
  expect(models.map((name) => tierOf(name, { "local:*": "full", "qwen3-coder": "essential" }))).toEqual([
    "full",
    "essential",
    "full",
    "full",
  ]);
});

test("OLLAMA_HOST means what it means to Ollama", () => {
  expect(["", "box", "box:80", ":99", "https://box/"].map(ollamaAddress)).toEqual([
    "http://127.0.0.1:11434",
    "http://box:11434",
    "http://box:80",
    "http://127.0.0.1:99",
    "https://box",
  ]);
});

test("compaction never starts the kept part with a result", () => {
  const message = fc.record({ role: fc.constantFrom("user", "tool"), text: fc.string() });
  const property = fc.property(fc.array(message), fc.nat(50), (messages, room) => {
    expect(messages[cutPoint(messages, room)]?.role).not.toBe("tool");
  });
  fc.assert(property, { seed: 1 });
});
