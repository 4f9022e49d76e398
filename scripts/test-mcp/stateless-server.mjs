// A server that speaks only the 2026 revision, which the reference server does not speak yet.
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer, createMcpHandler, fromJsonSchema } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

function harbour() {
  const server = new McpServer({ name: "harbour", version: "1" });
  const port = { type: "string", title: "Port", "x-mcp-header": "Port" };
  const inputSchema = fromJsonSchema({ type: "object", properties: { port } });
  for (const name of ["sail", "moor"]) {
    server.registerTool(name, { inputSchema }, ({ port }) => ({
      content: [{ type: "text", text: `${name} ${port}` }],
    }));
  }
  return server;
}

if (process.argv[2] === "stdio") {
  serveStdio(harbour, { legacy: "reject" });
} else {
  createServer(toNodeHandler(createMcpHandler(harbour, { legacy: "reject" }))).listen();
}
