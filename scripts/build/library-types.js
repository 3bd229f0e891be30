// Completes the library's type declarations: each action's input and result, from the OpenAPI document.
import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";

function typeOf({ $ref, type, anyOf, oneOf = anyOf, allOf, enum: values, const: only, items, ...object }) {
  if ($ref) return $ref.split("/").at(-1);
  if (oneOf || allOf) return `(${(oneOf ?? allOf).map(typeOf).join(oneOf ? " | " : " & ")})`;
  if (values || only !== undefined) return `(${(values ?? [only]).map((it) => JSON.stringify(it)).join(" | ")})`;
  if (Array.isArray(type)) return `(${type.map((it) => typeOf({ type: it, items, ...object })).join(" | ")})`;
  if (type === "array") return `${typeOf(items)}[]`;
  if (type !== "object") return type === "integer" ? "number" : (type ?? "unknown");
  const { properties = {}, required = [], additionalProperties: rest } = object;
  const fields = Object.entries(properties).map(([name, field]) => {
    const comment = field.description ? `/** ${field.description} */ ` : "";
    return `${comment}${name}${required.includes(name) ? "" : "?"}: ${typeOf(field)};`;
  });
  return `{ ${fields.join(" ")}${rest ? ` [key: string]: ${typeOf(rest)};` : ""} }`;
}

export function completeLibraryTypes(types, { paths }) {
  const schemaOf = ({ content }) => typeOf(content["application/json"].schema);
  const actions = Object.entries(paths)
    .filter(([path]) => path.startsWith("/api/actions/"))
    .map(
      ([, { post }]) => `  "${post.operationId}": [${schemaOf(post.requestBody)}, ${schemaOf(post.responses[200])}];`,
    );
  // Flows add their fields to the task's types.
  const flows = readdirSync(join(types, "features"), { recursive: true })
    .filter((file) => file.endsWith("/flow.d.ts"))
    .map((file) => `import "../../features/${file.replace(".d.ts", ".js")}";`);
  const imports = ['import type { LoggedEvent } from "../../core/events.js";', ...flows];
  const text = [...imports, "export interface Actions {", ...actions, "}", ""].join("\n");
  appendFileSync(join(types, "surfaces/library/index.d.ts"), text);
}
