import { expect, limits, test } from "./visit";

test.use({ viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true });

test("on a phone, a question arrives, is shown exactly, and is approved", async ({ page, visit, tenant }) => {
  const schema = { type: "object" };
  await tenant.owner("PUT", "tools/pay", {
    url: "https://bank.test",
    input_schema: schema,
    output_schema: schema,
    approval: true,
  });
  const agent = await tenant.keyFor("billing agent", "run read");
  await visit.signIn(await tenant.keyFor("kim", "approve"));
  await expect(page.getByRole("main")).toContainText("Nothing waits for you");

  const asked = String.raw`{"to": "<b>ann</b>\u202e\u200b\u3164\udb40\udc41", "cents": 9007199254740993, "__proto__": [" x\ty \n"]}`;
  const code = `import json, portfire\ntry: portfire.call("pay", json.loads(input()))\nexcept Exception as e: print(e)`;
  const { id } = await agent("POST", "runs", {
    code,
    stdin: asked,
    tools: ["pay"],
    approval: true,
    async: true,
    limits,
  });
  await expect(page.getByRole("link", { name: /To run a program/ })).toContainText(
    `billing agent, the key ${agent.id}`,
  );
  await expect(page).toHaveTitle(/^\(1\) Approvals/);
  await visit.look("approvals-phone");
  await visit.follow("To run a program");
  await expect(visit.card("Exactly what is asked")).toContainText(code);
  await visit.press("Approve");
  await expect(page.locator(".facts .badge")).toHaveText("approved");

  await visit.follow("Back to those that wait");
  await visit.follow("To call a tool");
  await expect(page.locator(".arguments")).toHaveText(
    "to<b>ann</b>U+202EU+200BU+3164U+E0041cents9007199254740993__proto__[0]·x→y·↵",
  );
  await expect(page.getByRole("main")).toContainText("4 in all");
  await page.getByLabel("Reason").fill("not that account");
  await visit.look("approval-phone");
  await visit.press("Reject");
  expect((await agent("GET", `runs/${id}?wait_ms=60000`)).stdout).toContain("not that account");
});

test("nobody decides their own question, and one that is withdrawn says so", async ({ page, visit, tenant }) => {
  const { id } = await tenant.owner("POST", "runs", {
    code: `${"#".repeat(9000)}\nthe_end()`,
    approval: true,
    async: true,
  });
  await visit.signIn(tenant.owner, "approvals");
  await visit.follow("To run a program");
  await expect(visit.card("Exactly what is asked")).toContainText(/the_end.*someone else must decide/s);
  await expect(page.getByRole("button", { name: "Approve" })).toHaveCount(0);
  await tenant.owner("POST", `runs/${id}/cancel`);
  await expect(page.locator(".facts .badge")).toHaveText("withdrawn");
});
