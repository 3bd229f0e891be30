import { expect, test } from "vitest";
import { Secrets, settledLength } from "../../src/core/secrets.js";

const filler = (length) => "aB3".repeat(length).slice(0, length);
const KEY = `-----BEGIN RSA ${"PRIVATE"} KEY-----\n${filler(64)}\n${filler(64)}\nab==\n-----END RSA PRIVATE KEY-----`;
const SAMPLES = [
  ["Anthropic key", "", `sk-ant-api03-${filler(90)}`],
  ["OpenAI key", "", `sk-proj-${filler(60)}`],
  ["Google key", "?key=", `AIza${filler(35)}`],
  ["AWS key", "", `AKIA${"A7".repeat(8)}`],
  ["Telegram token", "https://api.telegram.org/bot", `123456789:${filler(35)}`],
  ["bearer token", "Authorization: Bearer ", filler(40)],
  ["assigned secret", 'apiKey: "', filler(32)],
  ["private key", "", KEY],
];

test.for(SAMPLES)("a %s is redacted, and nothing around it", ([kind, before, secret]) => {
  expect(new Secrets().redact({ a: [`x ${before}${secret} y`] })).toEqual({ a: [`x ${before}[redacted ${kind}] y`] });
});

test.for(SAMPLES)("no part of a %s shows while it is being streamed", ([, before, secret]) => {
  const text = `x ${before}${secret}`;
  for (let length = before.length + 3; length < text.length; length++) {
    if (secret === KEY && length < 14) continue;
    expect(settledLength(text.slice(0, length))).toBeLessThanOrEqual(before.length + 2);
  }
});

test("a password in an address goes, and so does a value from the environment", () => {
  const secrets = new Secrets({ DB_PASSWORD: "tr0ub4dor&3", KEY_FILE: "/etc/key.pem", TOKEN: "disabled" });
  expect(secrets.redact("postgres://app:hunter22@db tr0ub4dor&3 /etc/key.pem disabled")).toBe(
    "postgres://app:[redacted password in an address]@db [redacted DB_PASSWORD] /etc/key.pem disabled",
  );
});

test("ordinary code is left alone", () => {
  const code = `const token = await readTokenFromKeychain(user); password: process.env.DB_PASSWORD; key: "user-profile-settings-panel"
    postgres://postgres:postgres@localhost; https://user:$PASSWORD@host; "integrity": "sha512-${filler(86)}=="; task-${"a".repeat(40)}
    commit 3b0f53e1d594c20881f6fe9f412773b0f53e1d59; Bearer YOUR_ACCESS_TOKEN_GOES_HERE`;
  expect(new Secrets().find(code)).toEqual([]);
});
