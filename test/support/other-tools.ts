// Folders in the formats that nex-code and 0x2F write.

const json = (value) => JSON.stringify(value, null, 2);

const LOGIN = [
  { role: "system", content: "You are Nex Code" },
  { role: "user", content: "Why does login fail?" },
  {
    role: "assistant",
    content: null,
    tool_calls: [{ id: "c1", function: { name: "grep", arguments: { pattern: "expiry" } } }],
  },
  { role: "tool", tool_call_id: "c1", content: "auth.ts:12: expiry" },
  { role: "user", content: "[SYSTEM WARNING] Stop reading files" },
  { role: "assistant", content: "The token expires too early." },
  {
    role: "user",
    content: [
      { type: "text", text: "And on this page?" },
      { type: "image", data: "AAAA" },
    ],
  },
  { role: "assistant", content: "The same cause." },
];

export const nexSession = (name, messages, updatedAt = "2026-03-01T10:05:00.000Z") =>
  json({ name, createdAt: "2026-03-01T10:00:00.000Z", updatedAt, model: "kimi-k2", provider: "ollama", messages });

export const NEX = {
  ".nex/sessions/login_bug.json": nexSession("login bug", LOGIN),
  ".nex/sessions/_autosave.json": nexSession(
    "_autosave",
    LOGIN.slice(0, 6).with(1, { role: "user", content: "Explain the build" }),
    "2026-03-02T09:00:00.000Z",
  ),
  ".nex/plans/plan-1.json": json({
    name: "plan-1",
    task: "Add a cache",
    status: "executing",
    createdAt: "2026-03-03T08:00:00.000Z",
    steps: [
      { description: "Write the interface", files: ["cache.ts"], status: "done" },
      { description: "Evict old entries", files: [], status: "pending" },
    ],
  }),
  ".nex/plans/plan-2.json": json({ name: "plan-2", task: "Rename the module", status: "completed", steps: [] }),
  ".nex/plans/current-plan.md": "## Summary\nSplit the parser.\n\n## Steps\n1. Move the lexer\n",
  ".nex/memory/MEMORY.md": "- [style](project/style.md)\n",
  ".nex/memory/project/style.md": "---\nname: style\ntype: project\n---\n\nUse tabs\n",
  ".nex/mcp.json": json({ servers: { search: { command: "search-server", args: ["--stdio"] } } }),
  ".nex/servers.json": json({ prod: { host: "example.com" } }),
  ".nex/brain/deploy.md": "How to deploy",
  ".nex/brain/style.md": "How to write",
};

const run = (number, provider, outcome, more) => ({
  run: number,
  provider,
  node: "local",
  startedAt: `2026-04-0${number}T10:00:00.000Z`,
  completedAt: `2026-04-0${number}T10:02:00.000Z`,
  outcome,
  ...more,
});

export const workTask = (title, status, more) =>
  json({ title, status, execution: { provider: "claude-code" }, createdAt: "2026-04-01T09:59:00.000Z", ...more });

export const WORK = {
  ".work/rules.md": "No new dependencies\n",
  ".work/relay.json": json({ deviceSecret: "s" }),
  ".work/tasks/001-retry/task.json": workTask("Retry payments", "ready", {
    brief: "Retry payments that fail with a 503",
    runs: [
      run(1, "codex", "failed", { error: "Not signed in", failure: { kind: "auth" } }),
      run(2, "claude-code", "ready", { model: "opus" }),
    ],
    context: { notes: [{ at: "2026-04-01T11:00:00.000Z", text: "Keep the API" }] },
  }),
  ".work/tasks/001-retry/prompt.md": "PROJECT CONTEXT\n\nTASK\n\nRetry payments that fail with a 503\n",
  ".work/tasks/001-retry/result.md": "## Result\nIt retries three times.\n",
  ".work/tasks/001-retry/runs/2/prompt.md": "The second prompt\n",
  ".work/tasks/001-retry/runs/2/result.md": "## Result\nIt retries three times.\n",
  ".work/tasks/001-retry/events.jsonl":
    '{"type":"run.started","run":2}\n{"type":"file.changed","run":2,"path":"pay.ts"}\n',
  ".work/tasks/001-retry/run.log": "",
  ".work/tasks/002-audit/task.json": workTask("Audit the login", "done"),
  ".work/tasks/002-audit/result.md": "Nothing found.\n",
  ".work/tasks/003-store/task.json": workTask("Pick a store", "needs_you", {
    blockedOn: { type: "decision", text: "Redis or SQLite?" },
    runs: [run(1, "claude-code", "needs_you", { blockedOn: { type: "decision", text: "Redis or SQLite?" } })],
  }),
};
