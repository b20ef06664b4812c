import { execFileSync } from "node:child_process";
import { admin, clientOf, expect, limits, test } from "./visit";

test("a build is followed, also across another page", async ({ page, visit, tenant }) => {
  await visit.signIn(tenant.owner, "templates");
  await page.getByLabel("Name").fill("mine");
  await page.getByRole("textbox", { name: "Dockerfile" }).fill("FORM base");
  await visit.press("Build");
  await expect(page.getByRole("alert")).toContainText("FORM");
  await page
    .getByRole("textbox", { name: "Dockerfile" })
    .fill("FROM base\nUSER user\nENV WORD=set\nRUN echo made-$((6*7))\n");
  await visit.press("Build");
  await expect(page.getByRole("log")).toContainText("RUN echo");
  await visit.follow("Keys");
  await visit.follow("Templates");
  await expect(page.getByRole("log")).toContainText("made-42");
  await expect(page.getByRole("row", { name: /^mine/ })).toBeVisible({ timeout: 400_000 });
  await visit.look("templates");
  expect((await tenant.owner("POST", "runs", { template: "mine", command: ["printenv", "WORD"], limits })).stdout).toBe(
    "set\n",
  );
  await visit.confirm("Delete");
  await expect(page.getByRole("row", { name: /^mine/ })).toBeHidden();
});

test("a policy is tried before it is saved, and keeps what the form does not show", async ({ page, visit, tenant }) => {
  await visit.signIn(tenant.owner, "policies");
  await visit.follow("New policy");
  await page.getByLabel("Name").fill("api");
  await page.getByLabel("Allow").fill("GET https://api.test/v1/**\r\n\r\nPOST https://api.test/v1/pay approval\n");
  await page.getByLabel("Deny").fill("https://api.test/v1/admin/**");
  await page.getByLabel("Other fields").fill('{"watch": {"trace": true}, "network": {"limits": {"connections": 3}}}');
  const rulings = [
    ["GET", "https://api.test/v1/items?a=b", "Yes."],
    ["POST", "https://api.test/v1/pay", "Only with an approval."],
    ["GET", "https://other.test", "no rule of this policy allows it"],
    ["GET", "https://api.test/v1/x/../admin/keys", "denies it"],
  ];
  for (const [method, url, ruling] of rulings) {
    await page.getByLabel("Method").selectOption(method);
    await page.getByLabel("URL", { exact: true }).fill(url);
    await visit.press("Check");
    await expect(visit.card("Would this URL pass?").getByRole("status")).toContainText(ruling);
  }
  await visit.look("policy");
  await visit.press("Save");
  await expect(page.getByRole("heading", { name: "Policy api" })).toBeVisible();

  await page.getByLabel("Allow").fill("example.invalid");
  await visit.press("Save");
  await expect(page.getByRole("alert")).toContainText("more than the tenant's grant allows");
  await page.getByLabel("Allow").fill("api.test");
  await page.context().clearCookies();
  await visit.press("Save");
  await expect(page.getByText("Your session has ended")).toBeVisible();
  await page.reload();
  await visit.signIn(tenant.owner, "policies/api");
  await expect(page.getByText("There are unsaved changes.")).toBeVisible();
  await visit.press("Save");
  await expect(page.getByText("Saved.")).toBeVisible();
  expect(await tenant.owner("GET", "policies/api")).toMatchObject({
    network: { allow: ["api.test"], deny: ["https://api.test/v1/admin/**"], limits: { connections: 3 } },
    watch: { trace: true },
  });
  await visit.follow("Policies");
  await expect(page.getByRole("row")).toHaveCount(2);
  await visit.look("policies");
});

test("a key is made, shown once, and revoked", async ({ page, visit, tenant }) => {
  await visit.signIn(tenant.owner, "keys");
  await expect(page.getByLabel(/^admin/)).toHaveCount(0);
  await page.getByLabel("Name").fill("nightly");
  await page.getByLabel(/^run:/).uncheck();
  await page.getByLabel("Expires").fill("2999-01-02T03:04");
  await visit.press("Make the key");
  await visit.press("Copy the key");
  const key = await page.evaluate(() => navigator.clipboard.readText());
  expect(await clientOf(key)("GET", "caller")).toMatchObject({
    name: "nightly",
    scopes: ["read"],
    expires_at: "2999-01-02T03:04:00Z",
  });
  await visit.look("keys");
  await visit.follow("Audit");
  await visit.follow("Keys");
  const row = page.getByRole("row", { name: "nightly" });
  await row.getByRole("button", { name: "Revoke" }).click();
  expect(await page.content()).not.toContain(key);
  await page.getByRole("dialog").getByRole("button", { name: "Revoke" }).click();
  await expect(row).toContainText("revoked");
  await expect(clientOf(key)("GET", "caller")).rejects.toThrow("was revoked");
});

test("the log is searched, and an edit to it is found", async ({ page, visit, tenant }) => {
  const second = await tenant.keyFor("second", "read");
  await visit.signIn(admin, "audit");
  await page.getByLabel("Tenant").selectOption(tenant.name);
  await page.getByLabel("Action").fill("Key.Created");
  await visit.press("Search");
  await expect(page.getByRole("row")).toHaveText([/Entry/, /name=second/, /name=dana/]);
  await visit.press("Verify the log");
  await expect(page.getByText("The log is intact.")).toBeVisible();
  await visit.look("audit");

  const edit =
    "import sqlite3, sys\nwith sqlite3.connect(sys.argv[1], timeout=60) as db: db.execute('UPDATE audit SET outcome = ? WHERE subject = ?', sys.argv[2:])";
  const setOutcome = (word) =>
    execFileSync("python3", ["-c", edit, `${process.env.TEST_HOME}/portfire.db`, word, second.id]);
  setOutcome("forged");
  await visit.press("Verify the log");
  await expect(page.getByText(/entry [0-9]+ was edited/)).toBeVisible();
  setOutcome("ok");
});
