// Writes the part of GitHub's OpenAPI description that the tests' fake serves.
//   node scripts/github-schema.js PATH/TO/@octokit/openapi
// That package takes 400 MB, so it is no dependency. The description is GitHub's, under the MIT licence.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./setup.js";

const REPO = "/repos/{owner}/{repo}";
const PULL = `${REPO}/pulls/{pull_number}`;
const ROUTES = {
  [REPO]: ["get"],
  [`${REPO}/pulls`]: ["get", "post"],
  [PULL]: ["get", "patch"],
  [`${PULL}/reviews`]: ["get", "post"],
  [`${PULL}/comments`]: ["get"],
  [`${PULL}/comments/{comment_id}/replies`]: ["post"],
  [`${PULL}/merge`]: ["put"],
  [`${PULL}/merge-async`]: ["put"],
  [`${PULL}/merge-async/{uuid}`]: ["get"],
  [`${REPO}/issues/{issue_number}/comments`]: ["get", "post"],
  [`${REPO}/commits/{ref}/check-runs`]: ["get"],
  [`${REPO}/commits/{ref}/status`]: ["get"],
  [`${REPO}/actions/jobs/{job_id}/logs`]: ["get"],
  [`${REPO}/collaborators/{username}/permission`]: ["get"],
};
const PROSE = ["description", "title", "example", "examples", "format", "deprecated", "readOnly", "deprecationMessage"];

const read = (path) => JSON.parse(readFileSync(join(process.argv[2], path), "utf8"));
const [api, { version }] = [read("generated/api.github.com.json"), read("package.json")];
const resolve = (it) =>
  it.$ref
    ? it.$ref
        .split("/")
        .slice(1)
        .reduce((at, key) => at[key], api)
    : it;
const mapValues = (object, map) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value)]));
const definitions = {};

/** OpenAPI 3.0 as JSON Schema, without the prose. */
function convert(source) {
  if (source.$ref) {
    const name = source.$ref.split("/").at(-1);
    if (!(name in definitions)) {
      definitions[name] = true;
      definitions[name] = convert(resolve(source));
    }
    return { $ref: `github#/definitions/${name}` };
  }
  const { nullable, ...schema } = Object.fromEntries(
    Object.entries(source).filter(([key]) => !PROSE.includes(key) && !key.startsWith("x-")),
  );
  if (schema.properties) schema.properties = mapValues(schema.properties, convert);
  for (const key of ["items", "additionalProperties"])
    if (typeof schema[key] === "object") schema[key] = convert(schema[key]);
  for (const key of ["anyOf", "oneOf", "allOf"]) if (schema[key]) schema[key] = schema[key].map(convert);
  return nullable ? { anyOf: [schema, { type: "null" }] } : schema;
}

function bodyOf(part = {}) {
  const schema = resolve(part).content?.["application/json"]?.schema;
  return schema ? convert(schema) : null;
}

const operations = {};
for (const [path, methods] of Object.entries(ROUTES)) {
  for (const method of methods) {
    const { parameters = [], requestBody, responses } = api.paths[path][method];
    const query = parameters.map(resolve).flatMap((it) => (it.in === "query" ? it.name : []));
    operations[`${method.toUpperCase()} ${path}`] = {
      query,
      request: bodyOf(requestBody),
      responses: mapValues(responses, bodyOf),
    };
  }
}
const source = `GitHub's REST API description, from @octokit/openapi ${version}. Copyright GitHub, under the MIT licence.`;
writeFileSync(
  join(root, "test/support/forges/github-schema.json"),
  `${JSON.stringify({ source, operations, definitions })}\n`,
);
