import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { admin, expect, limits, test } from "./visit";

async function write(page, code) {
  await page.getByRole("textbox", { name: "Code" }).fill(code);
}

async function allowTime(page) {
  await page.getByText("Limits", { exact: true }).click();
  await page.getByLabel("Time (ms)", { exact: true }).fill(`${limits.timeout_ms}`);
}

test("the playground shows a plot, and its curl does the same", async ({ page, visit, tenant }) => {
  await visit.signIn(tenant.owner, "playground");
  await visit.press("Run");
  await expect(page.getByRole("log")).toHaveText("Hello from a fresh VM");
  await expect(page.frameLocator("iframe").frameLocator("iframe").locator("polyline")).toBeVisible();
  await visit.look("playground");

  await write(page, `print("it's $HOME \u202e")`);
  await visit.press("Copy as curl");
  const curl = await page.evaluate(() => navigator.clipboard.readText());
  expect(curl).toMatch(/^[\n -~]+$/);
  const reply = execFileSync("sh", ["-c", curl], { env: { PATH: process.env.PATH, PORTFIRE_KEY: tenant.owner.key } });
  expect(JSON.parse(`${reply}`).stdout).toBe("it's $HOME \u202e\n");
});

test("the playground streams, stops, and obeys language, limits and policy", async ({ page, visit, tenant }) => {
  await tenant.owner("PUT", "policies/narrow", { network: { allow: ["api.test"] } });
  await visit.signIn(tenant.owner, "playground");
  await page.getByLabel("Language").selectOption("bash");
  await page.getByLabel("Policy").selectOption("narrow");
  await allowTime(page);
  await write(page, "echo first; sleep 3000");
  await visit.press("Run");
  await expect(page.getByRole("log")).toHaveText("first");
  await visit.press("Stop");
  await expect.poll(async () => (await tenant.owner("GET", "runs")).runs[0].status).toBe("cancelled");

  await page.getByLabel("Output (bytes)").fill("4");
  await write(page, "echo 123456; : </dev/tcp/other.test/80");
  await visit.press("Run");
  await expect(visit.card("Denials")).toContainText("no rule of the policy narrow allows it");
  await expect(visit.card("Usage against limits")).toContainText("It ran into these limits: output_bytes");

  await page.getByLabel("Memory (MiB)").fill("99999999");
  await visit.press("Run");
  await expect(page.getByRole("alert")).toContainText(/limits.memory_mib.*Ask for less/);
});

test("what a guest makes stays text, or in a frame that reaches nothing", async ({ page, visit, tenant }) => {
  let visitors = 0;
  const bait = createServer((socket) => ++visitors && socket.destroy()).listen(0, "127.0.0.1");
  await once(bait, "listening");
  const there = `http://127.0.0.1:${bait.address().port}/`;
  const script = `document.body.append('ran'); alert(1); fetch('${there}')`;
  const markup = `<link rel=preconnect href=${there}><meta http-equiv=refresh content="0;url=${there}">
    <style>@import "${there}"; h1 { color: rgb(1, 2, 3); background: url(${there}) }</style><h1>Report</h1><pre>\n\n</pre>
    <script>${script}</script><img src=${there} onerror="${script}"><iframe src=${there}></iframe>
    <a href=${there}>link</a><form action=${there}><button>send</button></form><svg onload="${script}"></svg>`;
  const name = "<img src=x onerror=alert(1)>\u202egnp.html";
  const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
  const files = [
    { path: name, content: markup },
    { path: "dot.png", content_base64: png },
  ];
  const request = { command: ["cat", name], files, collect: ["*"], metadata: { note: name }, store: true, limits };
  await visit.signIn(tenant.owner, `runs/${(await tenant.owner("POST", "runs", request)).id}`);

  await expect(page.getByRole("log", { name: "The program's output" })).toHaveText(markup);
  await expect(page.getByRole("img", { name: "dot.png" })).toHaveJSProperty("naturalWidth", 1);
  await visit.card("Collected files").getByText("<img src=x onerror=alert(1)>U+202Egnp.html").click();
  const inner = page.frameLocator("iframe").frameLocator("iframe");
  await expect(inner.getByRole("heading")).toHaveCSS("color", "rgb(1, 2, 3)");
  await inner.getByText("link").click();
  await inner.getByRole("button").click();
  expect(await page.frames()[1].evaluate(() => origin)).toBe("null");
  await visit.look("hostile");
  await expect(inner.locator("body")).toHaveText(/^\s*Report\s*linksend\s*$/);
  expect(visitors).toBe(0);
  await fetch(there).catch(() => "it hangs up");
  expect(visitors).toBe(1);
  bait.close();
});

test("runs are filtered, and one shows all that it came to", async ({ page, visit, tenant }) => {
  await visit.signIn(tenant.owner, "runs");
  await expect(page.getByRole("main")).toContainText("There is no run yet");
  const code = "cat /etc/hostname; : </dev/tcp/other.test/80; exit 3";
  const wishes = { trace: true, receipt: true, store: true, network: { allow: ["api.test"] } };
  const { id } = await tenant.owner("POST", "runs", {
    language: "bash",
    code_base64: btoa(code),
    limits,
    metadata: { job: "a=b" },
    ...wishes,
  });
  await tenant.owner("POST", "runs", { code: "while True: pass", limits: { timeout_ms: 300 } });
  await expect(page.getByRole("row")).toHaveCount(3);
  await visit.look("runs");
  await page.getByLabel("Status").selectOption("timed_out");
  await visit.press("Search");
  await expect(page.getByRole("row")).toHaveText([/Verdict/, /timed out/]);
  await page.getByLabel("Status").selectOption("");
  await page.getByLabel("Label").fill("job=a=b");
  await visit.press("Search");
  await expect(page.getByRole("row")).toHaveText([/Verdict/, /exited 3/]);

  await visit.follow(id);
  await expect(visit.card("Program")).toContainText(code);
  await expect(visit.card("Time by phase").getByRole("meter")).toHaveCount(5);
  await expect(visit.card("Usage against limits")).toContainText(/of 3 min.*iB of 256 MiB/);
  await expect(visit.card("Denials")).toContainText("other.test");
  await visit.card("Trace").getByText("Programs").click();
  await expect(visit.card("Trace").getByRole("cell", { name: "cat /etc/hostname" })).toBeVisible();
  await visit.look("run");
  const [download] = await Promise.all([page.waitForEvent("download"), visit.press("Download with the result")]);
  const input = (await admin("GET", "receipt-key")).public_key;
  expect(
    `${execFileSync(process.env.TEST_LAUNCHER, ["verify", "--key", await keep(input), await download.path()])}`,
  ).toMatch(/^valid/);
  await visit.confirm("Delete");
  await expect(page.getByRole("row")).toHaveText([/Verdict/, /timed out/]);
});

async function keep(text) {
  const path = test.info().outputPath("kept");
  await writeFile(path, text);
  return path;
}

test("the overview shows the host, and runs as they end", async ({ page, visit, tenant }) => {
  await visit.signIn(admin);
  await expect(page.getByRole("main")).toContainText("Emulation is not a security boundary");
  await expect(page.getByText(/^[12] of [0-9]+$/)).toBeVisible();
  await expect(visit.card("Doctor").getByRole("row", { name: /fail daemon/ })).toContainText("offer gvisor");
  await page.getByLabel("Tenant").selectOption(tenant.name);
  await expect(page.getByRole("main")).toContainText("No run has ended in this time");
  await tenant.owner("POST", "runs", { code: "", limits });
  await tenant.owner("POST", "runs", { code: "while True: pass", limits: { timeout_ms: 300 } });
  await expect(visit.card("Verdicts").getByRole("link")).toHaveText(["1 exited", "1 timed out"]);
  await page.getByLabel("Tenant").selectOption("");
  await expect(visit.card("Latency").getByRole("img")).toHaveAccessibleName(/median is [0-9.]+ m?s/);
  await visit.look("overview");
});
