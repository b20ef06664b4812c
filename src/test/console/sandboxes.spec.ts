import { readFile } from "node:fs/promises";
import { expect, test } from "./visit";

const stateOf = (page) => page.locator(".facts .badge");

test("a sandbox's terminal, files and life", async ({ page, visit, tenant }) => {
  await visit.signIn(tenant.owner, "sandboxes");
  await expect(page.getByRole("main")).toContainText("There is none in this state");
  await visit.press("Make it");
  await visit.press("Open a terminal");
  const screen = page.locator(".xterm-rows");
  await expect(screen).toContainText("$");
  const first = page.url();
  const id = first.split("/").at(-1);
  await page.keyboard.type("mkdir d; echo é$((6*7)) >'d/<b>.txt'; printf '\\e[38;2;0;255;9m%s\\e[m\\n' gr''een\n");
  await expect(screen.getByText("green", { exact: true })).toHaveCSS("color", "rgb(0, 255, 9)");
  await page.keyboard.press("F6");
  await expect(page.getByRole("button", { name: "Close the terminal" })).toBeFocused();

  await visit.press("List");
  await visit.press("d/");
  await visit.press("<b>.txt");
  await expect(visit.card("Files").getByRole("log")).toHaveText("é42");
  await visit.look("sandbox");
  const [download] = await Promise.all([page.waitForEvent("download"), visit.press("Download")]);
  expect(await readFile(await download.path(), "utf8")).toBe("é42\n");
  await visit.press("Close the terminal");
  await expect
    .poll(async () => (await tenant.owner("GET", `sandboxes/${id}/processes`)).processes)
    .toMatchObject([{ running: false }]);

  await visit.press("Pause");
  await expect(stateOf(page)).toHaveText("paused");
  await visit.press("Resume");
  await expect(stateOf(page)).toHaveText("running");
  await visit.press("Fork");
  await expect(page).not.toHaveURL(first);
  await expect(page.getByRole("button", { name: "d/" })).toBeVisible();
  await visit.confirm("Reset");
  await expect(page.getByText("Working…")).toBeHidden();
  await expect(page.getByRole("button", { name: "d/" })).toBeHidden();
  await visit.confirm("Kill");
  await expect(stateOf(page)).toHaveText("dead");
  await visit.follow("Sandboxes");
  await expect(page.getByRole("row")).toHaveText([/State/, new RegExp(`^${id}running`)]);
  await visit.look("sandboxes");
});

test("a frozen sandbox is inspected and released", async ({ page, visit, tenant }) => {
  const agent = await tenant.keyFor("agent", "run");
  const { id } = await agent("POST", "sandboxes", { on_anomaly: "freeze", trace: true, ttl_ms: 900_000 });
  const shell =
    "echo clue >note; for port in {1000..1039}; do : 2>/dev/null </dev/tcp/127.0.0.1/$port; done; sleep 3000";
  await agent("POST", `sandboxes/${id}/processes`, { shell, background: true });
  await visit.signIn(tenant.owner, "sandboxes");
  await expect(page.getByRole("row", { name: id })).toContainText("frozen");
  await visit.follow(id);
  await expect(page.getByRole("main")).toContainText("a scan");
  await visit.press("note");
  await expect(visit.card("Files").getByRole("log")).toHaveText("clue");
  await visit.card("Trace").getByText("Connections").click();
  await expect(visit.card("Trace").getByText("127.0.0.1:1000")).toBeVisible();
  await visit.look("frozen");
  await visit.press("Release");
  await expect(stateOf(page)).toHaveText("running");
  expect((await agent("POST", `sandboxes/${id}/processes`, { shell: "echo on" })).stdout).toBe("on\n");
});
