import { fromJSONSchema } from "zod";
import { messageOf } from "../../core/errors.js";
import type { Capability } from "../../core/pack.js";

export function faultInInput({ name, input: schema }: Capability, input: unknown): string | undefined {
  try {
    const issues = fromJSONSchema(schema as never).safeParse(input).error?.issues;
    const faults = issues?.map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": "));
    return faults && `The input does not fit ${name}. ${faults.join("; ")}`;
  } catch (error) {
    return `The input schema of ${name} cannot be used: ${messageOf(error)}`;
  }
}
