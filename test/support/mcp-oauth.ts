import { once } from "node:events";
import { createRequire } from "node:module";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { ROOT } from "./environment.js";

const load = createRequire(join(ROOT, "test/programs/package.json"));
const sdk = (path) => load(`@modelcontextprotocol/sdk/${path}.js`);

/** The SDK's own server and sign-in routes, with its demo provider taught to refresh. Each refresh token works once. */
export async function startGuardedServer() {
  const app = load("express")();
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = new URL(`http://127.0.0.1:${server.address().port}/mcp`);
  const demo = new (sdk("examples/server/demoInMemoryOAuthProvider").DemoInMemoryAuthProvider)();
  const { InvalidGrantError, InvalidTokenError } = sdk("server/auth/errors");
  const [access, refresh] = [new Set(), new Set()];
  let serial = 0;
  function issue() {
    const tokens = { access_token: `a${++serial}`, refresh_token: `r${serial}`, token_type: "bearer" };
    access.add(tokens.access_token);
    refresh.add(tokens.refresh_token);
    return tokens;
  }
  const provider = Object.assign(demo, {
    exchangeAuthorizationCode: issue,
    exchangeRefreshToken: (_, token) =>
      refresh.delete(token) ? issue() : Promise.reject(new InvalidGrantError("Used")),
    verifyAccessToken: (token) =>
      access.has(token) ? { token, scopes: [], expiresAt: 4e9 } : Promise.reject(new InvalidTokenError("Expired")),
  });
  app.use(
    sdk("server/auth/router").mcpAuthRouter({ provider, issuerUrl: new URL(url.origin), resourceServerUrl: url }),
  );
  app.all(
    "/mcp",
    sdk("server/auth/middleware/bearerAuth").requireBearerAuth({ verifier: provider }),
    async (request, response) => {
      const mcp = new (sdk("server/mcp").McpServer)({ name: "guarded", version: "1" });
      mcp.registerTool("whoami", {}, () => ({ content: [{ type: "text", text: request.auth.token }] }));
      const transport = new (sdk("server/streamableHttp").StreamableHTTPServerTransport)({});
      await mcp.connect(transport);
      await transport.handleRequest(request, response);
    },
  );
  return { url: url.href, access, refresh };
}
