import { execFileSync } from "node:child_process";
import { expect, limits, test } from "./visit";

const SAMPLES = 9;

/** Copies of a real run's record, a second apart. Every thousandth has timed out. */
const COPY = `
import sqlite3, sys
database, run, first, last = sys.argv[1:]
with sqlite3.connect(database, timeout=60) as db:
    db.execute("""
        WITH RECURSIVE n(i) AS (SELECT :first UNION ALL SELECT i + 1 FROM n WHERE i < :last),
        copy AS (SELECT i, printf('copy%016d', i) AS name, iif(i % 1000, 'exited', 'timed_out') AS verdict FROM n)
        INSERT INTO runs SELECT name, tenant, key_id, owner, verdict, 0, 0, created_at - 1000 * i, ended_at - 1000 * i, metadata,
            json_set(outcome, '$.id', name, '$.status', verdict,
                '$.created_at', strftime('%Y-%m-%dT%H:%M:%fZ', created_at / 1000.0 - i, 'unixepoch')),
            NULL, NULL, 0 FROM copy, runs WHERE id = :run
    """, {"run": run, "first": int(first), "last": int(last)})
`;

/** The median time from a change of the search to its rows, in the page. */
function timeOf(page, search) {
  return page.evaluate(
    async ([search, samples]) => {
      const show = async (hash, isThere) => {
        location.hash = hash;
        do await new Promise(requestAnimationFrame);
        while (!isThere(document.querySelector("main")));
      };
      const times = [];
      while (times.length < samples) {
        await show("#/nowhere", (main) => main.textContent.includes("no such page"));
        const began = performance.now();
        await show(`#/runs?${search}`, (main) => /Verdict|No run fits/.test(main.textContent));
        times.push(performance.now() - began);
      }
      return times.sort((one, other) => one - other)[samples >> 1];
    },
    [search, SAMPLES],
  );
}

test("100,000 runs are shown a page at a time", async ({ page, visit, tenant }) => {
  const { id } = await tenant.owner("POST", "runs", { code: "", limits });
  const copy = (first, last) =>
    execFileSync("python3", ["-c", COPY, `${process.env.TEST_HOME}/portfire.db`, id, `${first}`, `${last}`]);
  await visit.signIn(tenant.owner, "runs");
  copy(1, 100);
  const few = await timeOf(page, "");
  copy(101, 100_000);
  // A benchmark, which nothing depends on.
  console.log(`the first page of 100 runs: ${few.toFixed(0)} ms`);
  for (const search of ["", "status=timed_out", "status=lost", "label=no%3Dsuch"]) {
    const time = await timeOf(page, search);
    console.log(`of 100,000, with "${search}": ${time.toFixed(0)} ms, ${(time / few).toFixed(1)} times that`);
  }

  await visit.follow("Runs");
  await expect(page.getByRole("row")).toHaveCount(51);
  await visit.press("Next");
  await expect(page.getByRole("row").nth(1)).toContainText("copy0000000000000050");
  await page.getByLabel("Status").selectOption("timed_out");
  await visit.press("Search");
  await expect(page.getByRole("row").nth(1)).toContainText("copy0000000000001000");
  await visit.press("Next");
  await expect(page.getByRole("row").last()).toContainText("copy0000000000100000");
  await expect(page.getByRole("button", { name: "Next" })).toBeDisabled();
  await visit.press("Previous");
  await expect(page.getByRole("row").last()).toContainText("copy0000000000050000");
});
