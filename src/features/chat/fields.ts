import * as z from "zod/mini";

export const commandRun = z.object({ command: z.string(), exitCode: z.number(), output: z.string() });
