import { admin, expect, test, url } from "./visit";

const pagesOf = (page) => page.getByRole("navigation", { name: "Pages" }).getByRole("link");

test("a key is traded for a cookie, which alone opens nothing", async ({ page, context, visit, tenant }) => {
  await page.goto(url);
  await page.getByLabel("API key").fill("e2b_00");
  await visit.press("Sign in");
  await expect(page.getByRole("alert")).toContainText("the key is not valid");
  await visit.look("sign-in");

  await visit.signIn(tenant.owner);
  expect(await context.cookies()).toMatchObject([{ httpOnly: true, sameSite: "Strict" }]);
  const kept = await page.evaluate(() => JSON.stringify([document.cookie, localStorage, sessionStorage]));
  expect(kept).not.toContain(tenant.owner.key.slice(4));
  expect(await page.evaluate(async () => (await fetch("v1/pool")).status)).toBe(401);
  await page.reload();
  await expect(page.getByRole("heading", { name: "Overview" })).toBeVisible();
  await visit.press("Sign out");
  await expect(page.getByLabel("API key")).toBeVisible();
  expect(await context.cookies()).toEqual([]);
});

test("a person sees only what their key may, until it is revoked", async ({ page, visit, tenant }) => {
  const approver = await tenant.keyFor("kim", "approve");
  await visit.signIn(approver, "keys");
  await expect(pagesOf(page)).toHaveText(["Approvals"]);
  await expect(page.getByRole("main")).toContainText("needs a key with the scope keys");
  await admin("DELETE", `keys/${approver.id}`);
  await visit.follow("Approvals");
  await tenant.owner("POST", "runs", { code: "", approval: true, async: true });
  await expect(page.getByText("Your session has ended")).toBeVisible();
});

async function signInAs(page, visit, login) {
  await page.context().clearCookies();
  await page.goto(`${url}/#/approvals`);
  await visit.press("Sign in with your organisation");
  await page.locator("[name=login]").fill(login);
  await page.locator("[name=password]").fill("any");
  await visit.press("Sign-in");
  await visit.press("Continue");
}

test("a provider's roles become scopes, on one key for each person", async ({ page, visit }) => {
  await signInAs(page, visit, "nobody");
  await expect(page.getByRole("alert")).toContainText("nobody@example.test has no role here");
  for (const _ of ["first", "again"]) {
    await signInAs(page, visit, "rita");
    await expect(pagesOf(page)).toHaveText(["Playground", "Approvals"]);
    expect(page.url()).toBe(`${url}/#/approvals`);
    await visit.press("Sign out");
    await expect(page.getByLabel("API key")).toBeVisible();
  }
  const { keys } = await admin("GET", "keys");
  expect(keys.filter(({ name }) => name === "rita@example.test")).toMatchObject([{ scopes: ["run", "approve"] }]);
  await signInAs(page, visit, "olive");
  await expect(pagesOf(page)).toHaveCount(9);
});

test("a sign-in that was begun elsewhere is refused", async ({ page, visit: _ }) => {
  await page.goto(`${url}/?code=theirs&state=theirs`);
  await expect(page.getByRole("alert")).toContainText("not begun in this tab");
});

test("a lost daemon is told of, and the page goes on when it is back", async ({ page, visit, tenant }) => {
  await visit.signIn(tenant.owner, "policies");
  await page.route("**/v1/keys", (route) => route.abort());
  await visit.follow("Keys");
  await expect(page.getByRole("alert")).toContainText("Check that the daemon is running");
  await visit.look("error");
  await page.unroute("**/v1/keys");
  await visit.press("Try again");
  await expect(page.getByRole("cell", { name: "dana" })).toBeVisible();
});

test("the keyboard alone gets from the menu to a result", async ({ page, visit, tenant }) => {
  await visit.signIn(tenant.owner);
  const tabTo = (target) =>
    expect(async () => {
      await page.keyboard.press("Tab");
      await expect(target).toBeFocused({ timeout: 100 });
    }).toPass({ intervals: [0], timeout: 120_000 });
  await tabTo(pagesOf(page).filter({ hasText: "Playground" }));
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "Playground" })).toBeFocused();
  await tabTo(page.getByRole("textbox", { name: "Code" }));
  await page.keyboard.press("Control+a");
  await page.keyboard.type("print(6 * 7)");
  await page.keyboard.press("Control+Enter");
  await expect(page.getByRole("log")).toHaveText("42");
  await tabTo(page.getByRole("log"));
  await tabTo(page.getByLabel("Theme"));
  await page.keyboard.press("End");
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  await expect(page.getByRole("textbox", { name: "Code" })).toHaveText("print(6 * 7)");

  await page.evaluate(() => localStorage.clear());
  await page.reload();
  await visit.signIn(await tenant.keyFor("the next", "run"), "playground");
  await expect(page.getByRole("textbox", { name: "Code" })).toContainText("Hello from a fresh VM");
});
