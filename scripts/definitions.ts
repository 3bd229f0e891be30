// What the build reads from the source.
export { AGENT_FACTS } from "../src/agents/facts.js";
export { jsonSchemas } from "../src/config/schemas.js";
export { CATALOG } from "../src/features/catalog.js";
export { openApiDocument } from "../src/surfaces/hub/openapi.js";
export { CHUNK_FILE, joinChunks } from "../src/surfaces/loader/chunk-file.js";
export { SERVER_SOURCE } from "../src/system/sandbox/server-source.js";
