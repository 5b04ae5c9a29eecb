// Calls tools through the official MCP client, and prints the list of tools and each result.
// Usage: node mcp-client.cjs '[["TOOL", {ARGUMENTS}], …]'
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

async function main() {
  /** @type {[string, Record<string, unknown>][]} */
  const calls = JSON.parse(process.argv[2]);
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command: "unslop-guard", args: ["mcp"] }));
  const { tools } = await client.listTools();
  const results = await Promise.all(
    calls.map(([name, input]) => client.callTool({ name, arguments: input }).catch((error) => String(error))),
  );
  await client.close();
  console.log(JSON.stringify({ tools, results }));
}

main();
