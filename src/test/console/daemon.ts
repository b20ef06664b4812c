// Starts a real daemon in a home of its own, and an OpenID provider for it, both on the loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { expect } from "@playwright/test";

const GROUPS = { olive: ["operators"], rita: ["staff", "reviewers"], nobody: ["staff"] };
const SECRET = "a secret, with: signs";

async function listening() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  return { server, port: server.address().port };
}

async function provide(server, issuer, console) {
  const { default: Provider } = await import("oidc-provider");
  const provider = new Provider(issuer, {
    clients: [{ client_id: "portfire", client_secret: SECRET, redirect_uris: [`${console}/`] }],
    claims: { email: ["email"], profile: ["realm"] },
    conformIdTokenClaims: false,
    pkce: { required: () => true },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.test`, realm: { roles: GROUPS[sub] } }),
    }),
  });
  provider.use(async (context, next) => {
    await next();
    // Its pages would ask for a font from elsewhere.
    if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
  });
  server.on("request", provider.callback());
}

export default async function start() {
  const home = mkdtempSync("/var/tmp/portfire-console.");
  const [provider, spare] = [await listening(), await listening()];
  spare.server.close();
  const url = `http://127.0.0.1:${spare.port}`;
  const issuer = `http://localhost:${provider.port}`;
  await provide(provider.server, issuer, url);
  writeFileSync(`${home}/client.secret`, `\ufeff${SECRET}\r\n`);
  writeFileSync(`${home}/hosts`, "127.0.0.1 localhost\n");
  writeFileSync(
    `${home}/portfire.conf`,
    `isolation.enabled = emulated
     patience = 3
     drain-ms = 0
     pool.size = 2
     sandboxes.pool-size = 0
     templates.build-on-first-use = false
     console.url = ${url}
     oidc.issuer = ${issuer}
     oidc.client-id = portfire
     oidc.client-secret-file = client.secret
     oidc.roles-claim = realm.roles
     oidc.roles = operators=admin, reviewers=approve+run`,
  );
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^PORTFIRE_(?!CACHE|DEBIAN_MIRROR|KERNEL)/.test(name),
  );
  const daemon = spawn(process.env.TEST_LAUNCHER, ["serve", "--listen", `127.0.0.1:${spare.port}`], {
    env: {
      ...Object.fromEntries(inherited),
      PORTFIRE_HOME: home,
      PORTFIRE_CONFIG: `${home}/portfire.conf`,
      JDK_JAVA_OPTIONS: `-Djdk.net.hosts.file=${home}/hosts`,
    },
    stdio: ["ignore", "inherit", "pipe"],
  });
  let log = "";
  daemon.stderr.on("data", (data) => {
    log += data;
  });
  const ended = once(daemon, "exit");
  process.on("exit", () => daemon.kill());
  const isUp = async () => daemon.exitCode !== null || (await fetch(`${url}/q/health/ready`).catch(() => null))?.ok;
  await expect.poll(isUp, { timeout: 600_000 }).toBe(true);
  expect(daemon.exitCode, log).toBeNull();
  Object.assign(process.env, {
    TEST_URL: url,
    TEST_HOME: home,
    TEST_KEY: readFileSync(`${home}/admin.key`, "utf8").trim(),
  });
  return async () => {
    const headers = { "X-API-Key": process.env.TEST_KEY };
    for (const { name } of (await (await fetch(`${url}/v1/tenants`, { headers })).json()).tenants) {
      await fetch(`${url}/v1/tenants/${name}/halt`, { method: "POST", headers });
    }
    daemon.kill();
    await ended;
    provider.server.close();
    rmSync(home, { recursive: true });
    expect(log).not.toMatch(/SEVERE|ERROR|Exception/);
  };
}
