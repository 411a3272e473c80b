// Usage: node mcp_client.cjs GENERATION COMMAND ARG...   with NODE_PATH at the SDK's node_modules
// Connects an official client to a server: "2025" shakes hands, and "2026" does not.
// Each line of input is a list of [METHOD, PARAMETERS, WATCH], which are called at once; a line of
// output has their results, or the code of each error. With WATCH, a result has its `progress`
// too, and the call is cancelled once a report has the text `cancelAt`.
const readline = require("node:readline");

const identity = { name: "refbox-tests", version: "1" };
const generations = {
  2025() {
    const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
    const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
    return [new Client(identity), StdioClientTransport, (options) => [undefined, options]];
  },
  2026() {
    const { Client } = require("@modelcontextprotocol/client");
    const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");
    const client = new Client(identity, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
    return [client, StdioClientTransport, (options) => [options]];
  },
};

async function watched(send, { cancelAt }) {
  const progress = [];
  const control = new AbortController();
  const onprogress = (report) => {
    progress.push(report);
    if (cancelAt !== undefined && (report.message ?? "").includes(cancelAt)) control.abort();
  };
  try {
    return { ...(await send({ onprogress, signal: control.signal })), progress };
  } catch (error) {
    if (!control.signal.aborted) throw error;
    return { cancelled: true, progress };
  }
}

async function main([generation, command, ...args]) {
  const [client, Transport, trailing] = generations[generation]();
  client.onerror = (error) => {
    // A client handles a report later than an answer or a cancel that follows it closely.
    if (/progress notification for an unknown token/.test(error.message)) return;
    console.error(error);
    process.exitCode = 1;
  };
  await client.connect(new Transport({ command, args }));
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const results = JSON.parse(line).map(async ([method, parameters, watch]) => {
      const send = (options) => client[method](parameters, ...(options ? trailing(options) : []));
      try {
        return await (watch ? watched(send, watch) : send());
      } catch (error) {
        return { failed: error.code ?? String(error) };
      }
    });
    console.log(JSON.stringify(await Promise.all(results)));
  }
  await client.close();
}

main(process.argv.slice(2));
