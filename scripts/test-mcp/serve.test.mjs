import assert from "node:assert/strict";
import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import { Client as StatelessClient } from "@modelcontextprotocol/client";
import { StdioClientTransport as StatelessTransport } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import {
  CreateMessageRequestSchema,
  ResourceUpdatedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";

const PREFIXLINT = process.env.PREFIXLINT;
const EVERYTHING = resolve("node_modules/@modelcontextprotocol/server-everything/dist/index.js");
const STATELESS = resolve("stateless-server.mjs");
const IDENTITY = { name: "test", version: "1" };
const OPTIONS = { timeout: 120_000 };

/** The arguments by which prefixlint reaches `server`. */
async function upstream(context, server, transport) {
  if (transport === "stdio") return ["--", process.execPath, server, "stdio"];
  const execArgv = ["--import", "./loopback.mjs"];
  const child = fork(server, ["streamableHttp"], { execArgv, stdio: ["ignore", "ignore", "ignore", "ipc"] });
  context.after(() => child.kill("SIGKILL"));
  const [port] = await once(child, "message");
  return ["--url", `http://127.0.0.1:${port}/mcp`];
}

/** Lists, locks and slims the server, and returns how to start the proxy and what it should serve. */
function prepare(target) {
  const cwd = resolve(mkdtempSync("project-"));
  for (const command of ["list", "lock --sort", "slim --out overlay.json"]) {
    execFileSync(PREFIXLINT, ["catalog", ...command.split(" "), ...target], { cwd });
  }
  const { tools } = JSON.parse(readFileSync(`${cwd}/overlay.json`, "utf8"));
  const args = ["catalog", "serve", "overlay.json", ...target];
  return {
    proxy: { command: PREFIXLINT, args, cwd, stderr: "pipe" },
    expected: tools.toSorted((a, b) => (a.name < b.name ? -1 : 1)),
  };
}

/** Connects, and returns a function that gives the proxy's log so far. */
async function connect(context, client, transport) {
  let log = "";
  transport.stderr.on("data", (chunk) => (log += chunk));
  context.after(() => client.close());
  await client.connect(transport);
  return () => log;
}

async function call(client, name, args = {}, ...rest) {
  return (await client.callTool({ name, arguments: args }, ...rest)).content[0].text;
}

for (const transport of ["stdio", "http"]) {
  test(`server-everything over ${transport}`, OPTIONS, async (context) => {
    const { proxy, expected } = prepare(await upstream(context, EVERYTHING, transport));

    await context.test("the overlay is served, and the rest is relayed", async (context) => {
      const client = new Client(IDENTITY);
      const log = await connect(context, client, new StdioClientTransport(proxy));
      const { tools } = await client.listTools();
      assert.deepEqual(tools, expected);
      assert.equal(tools.length, 13);
      assert.equal(tools[0].inputSchema.$schema, undefined);
      assert.equal(await call(client, "echo", { message: "ahoy ⚓" }), "Echo: ahoy ⚓");
      assert.match(await call(client, "get-sum", { a: 2, b: 3 }), /is 5/);

      const progress = [];
      const onprogress = (step) => progress.push(step.progress);
      await call(client, "trigger-long-running-operation", { duration: 1, steps: 3 }, undefined, { onprogress });
      assert.deepEqual(progress.slice(0, 2), [1, 2]);

      assert.ok((await client.getPrompt({ name: "simple-prompt" })).messages.length > 0);
      const [{ uri }] = (await client.listResources()).resources;
      assert.equal((await client.readResource({ uri })).contents[0].uri, uri);

      // Over HTTP, this comes on the stream that belongs to no request.
      const updated = new Promise((done) => client.setNotificationHandler(ResourceUpdatedNotificationSchema, done));
      await client.subscribeResource({ uri });
      await call(client, "toggle-subscriber-updates");
      assert.equal((await updated).params.uri, uri);
      assert.doesNotMatch(log(), /overlay/);
    });

    await context.test("a tool that only this client is offered passes through", async (context) => {
      const client = new Client(IDENTITY, { capabilities: { sampling: {} } });
      const reply = { model: "none", role: "assistant", content: { type: "text", text: "fair winds" } };
      client.setRequestHandler(CreateMessageRequestSchema, () => reply);
      const log = await connect(context, client, new StdioClientTransport(proxy));
      const { tools } = await client.listTools();
      assert.deepEqual(tools.slice(0, -1), expected);
      assert.match(await call(client, tools.at(-1).name, { prompt: "hello" }), /fair winds/);
      assert.match(log(), /added `trigger-sampling-request`.*catalog slim --out overlay.json/);
    });

    await context.test("a client that tries the 2026 revision first falls back", async (context) => {
      const client = new StatelessClient(IDENTITY, { versionNegotiation: { mode: "auto" } });
      await connect(context, client, new StatelessTransport(proxy));
      assert.equal((await client.listTools()).tools.length, expected.length);
      assert.equal(await call(client, "echo", { message: "ahoy" }), "Echo: ahoy");
    });
  });

  test(`a 2026 server over ${transport}`, OPTIONS, async (context) => {
    const { proxy, expected } = prepare(await upstream(context, STATELESS, transport));
    const client = new StatelessClient(IDENTITY, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
    await connect(context, client, new StatelessTransport(proxy));
    const { tools } = await client.listTools();
    assert.deepEqual(tools, expected);
    assert.equal(tools[0].inputSchema.properties.port.title, undefined);
    assert.equal(await call(client, "sail", { port: "Ålesund" }), "sail Ålesund");
  });
}
