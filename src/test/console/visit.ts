import { randomBytes } from "node:crypto";
import AxeBuilder from "@axe-core/playwright";
import { test as base, expect } from "@playwright/test";

export { expect };

export const url = process.env.TEST_URL;

/** A client of the API with that key. */
export function clientOf(key) {
  const ask = async (method, path, body) => {
    const response = await fetch(`${url}/v1/${path}`, {
      method,
      headers: { "X-API-Key": key },
      body: JSON.stringify(body),
    });
    const reply = await response.json();
    expect(response.ok, JSON.stringify(reply)).toBe(true);
    return reply;
  };
  return Object.assign(ask, { key });
}

export const admin = clientOf(process.env.TEST_KEY);

/** Emulation is slow. */
export const limits = { timeout_ms: 200_000, cpu_percent: 100 };

function visitorOf(page) {
  return {
    async signIn(client, place = "") {
      await page.goto(`${url}/#/${place}`);
      await page.getByLabel("API key").fill(client.key);
      await page.keyboard.press("Enter");
      await expect(page.getByRole("button", { name: "Sign out" })).toBeVisible();
    },
    press: (name) => page.getByRole("button", { name, exact: true }).click(),
    async confirm(name) {
      await this.press(name);
      await page.getByRole("dialog").getByRole("button", { name }).click();
    },
    follow: (name) => page.getByRole("link", { name }).first().click(),
    card: (name) => page.getByRole("region", { name, exact: true }),
    /** Checks the page as it stands, in light and in dark, and keeps a picture of each. */
    async look(name) {
      for (const colorScheme of ["dark", "light"]) {
        await page.emulateMedia({ colorScheme });
        const { violations } = await new AxeBuilder({ page }).setLegacyMode().options({ iframes: false }).analyze();
        expect(violations.map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.html.slice(0, 200))}`)).toEqual([]);
        await page.screenshot({ path: `${process.env.TEST_SCREENSHOTS}/${name}-${colorScheme}.png`, caret: "initial" });
      }
      expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), "sideways overflow").toBe(0);
    },
  };
}

export const test = base.extend({
  /** A test fails on any fault of the page's, any breach of its policy, and any request that leaves the loopback. */
  visit: async ({ page }, use) => {
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
    page.on(
      "request",
      (request) =>
        /^(http:\/\/(127\.0\.0\.1|localhost):|data:|blob:)/.test(request.url()) || faults.push(request.url()),
    );
    await page.exposeFunction("breached", (what) => faults.push(what));
    await page.addInitScript(() => {
      if (window !== top) return;
      addEventListener("securitypolicyviolation", ({ violatedDirective, sourceFile, lineNumber }) => {
        // Chromium's own editing tries a style attribute when a selection is typed over.
        if (sourceFile || violatedDirective !== "style-src-attr")
          breached(`${violatedDirective} ${sourceFile}:${lineNumber}`);
      });
    });
    await use(visitorOf(page));
    expect(faults).toEqual([]);
  },

  /** One of its own for each test. */
  // biome-ignore lint/correctness/noEmptyPattern: Playwright demands it
  tenant: async ({}, use) => {
    const name = `acme-${randomBytes(2).toString("hex")}`;
    await admin("POST", "tenants", { name });
    await admin("PUT", `grants/${name}`, { network: { allow: ["*.test"] } });
    const keyFor = async (label, scopes) => {
      const { key, id } = await admin("POST", "keys", { tenant: name, name: label, scopes: scopes.split(" ") });
      return Object.assign(clientOf(key), { id });
    };
    await use({ name, keyFor, owner: await keyFor("dana", "run read keys audit gate approve templates") });
    await admin("POST", `tenants/${name}/halt`, { paused: true });
  },
});
