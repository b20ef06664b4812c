// Runs MCP's own server scenarios. They send no key, so a proxy on the loopback adds it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";

const proxy = createServer((asked, answer) => {
  const headers = { ...asked.headers, authorization: `Bearer ${process.env.PORTFIRE_KEY}` };
  const onward = request(process.env.PORTFIRE_URL + asked.url, { method: asked.method, headers }, (reply) =>
    reply.pipe(answer.writeHead(reply.statusCode, reply.headers)),
  );
  asked.pipe(onward);
});
await once(proxy.listen(0, "127.0.0.1"), "listening");

// The rest need tools, prompts and resources of the suite's own, or what this server does not offer.
for (const scenario of ["server-initialize", "ping", "tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"]) {
  const url = `http://127.0.0.1:${proxy.address().port}/mcp`;
  const suite = spawn("node_modules/.bin/conformance", ["server", "--url", url, "--scenario", scenario], { stdio: "inherit" });
  const [code] = await once(suite, "exit");
  if (code !== 0) process.exit(1);
}
process.exit(0);
