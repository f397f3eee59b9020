// Drives the official MCP clients for tests/system/test_mcp_clients.py.
//
// The first line of input lists the connections to make. Each later line is a request, which all the
// clients carry out, and it is answered by one line with each client's result.
"use strict";

const readline = require("node:readline");

const LIBRARIES = {
  legacy: () => ({
    ...require("@modelcontextprotocol/sdk/client/index.js"),
    ...require("@modelcontextprotocol/sdk/client/stdio.js"),
    ...require("@modelcontextprotocol/sdk/client/streamableHttp.js"),
  }),
  modern: () => ({
    ...require("@modelcontextprotocol/client"),
    ...require("@modelcontextprotocol/client/stdio"),
  }),
};

async function connect({ era, stdio, url, token }) {
  const library = LIBRARIES[era]();
  const peer = { errors: [], told: null, wake() {} };
  // The library itself listens for notices, and lists the tools again after each.
  const onChanged = (error, tools) => {
    if (error) peer.errors.push(String(error));
    peer.told = tools?.map((tool) => tool.name);
    peer.wake();
  };
  peer.client = new library.Client(
    { name: "test", version: "1" },
    {
      listChanged: { tools: { onChanged, debounceMs: 0 } },
      versionNegotiation: { mode: { pin: "2026-07-28" } },
    },
  );
  peer.client.onerror = (error) => peer.errors.push(String(error));
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  await peer.client.connect(
    stdio
      ? new library.StdioClientTransport(stdio)
      : new library.StreamableHTTPClientTransport(new URL(url), { requestInit }),
  );
  return peer;
}

const REQUESTS = {
  list: async (peer) => (await peer.client.listTools()).tools,
  call: (peer, params) => peer.client.callTool(params).catch((error) => ({ code: error.code })),
  errors: (peer) => peer.errors,
  // This waits until a notice has led to a list that has the tool, or that lacks it.
  async told(peer, { name, has }) {
    while (peer.told?.includes(name) !== has) await new Promise((wake) => (peer.wake = wake));
    return true;
  },
};

async function main() {
  let peers;
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const given = JSON.parse(line);
    const answers = peers
      ? await Promise.all(peers.map((peer) => REQUESTS[given.request](peer, given.params)))
      : (peers = await Promise.all(given.map(connect))).map((it) => it.client.getServerVersion());
    console.log(JSON.stringify(answers));
  }
  await Promise.all(peers.map((peer) => peer.client.close()));
}

main();
