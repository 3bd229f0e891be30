import { createInterface } from "node:readline/promises";

/** Asks on the terminal. Undefined if `signal` aborts or input ends first. */
export async function prompt(question: string, signal?: AbortSignal): Promise<string | undefined> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // While it reads, the terminal sends Ctrl+C as a key and not as a signal.
  terminal.on("SIGINT", () => {
    terminal.close();
    process.kill(process.pid, "SIGINT");
  });
  try {
    return await new Promise((resolve) => {
      terminal.once("close", () => resolve(undefined));
      terminal.question(question, { signal }).then(resolve, () => resolve(undefined));
    });
  } finally {
    terminal.close();
  }
}
