// The ranking, the pages of users and projects, and the analysis.

import assert from "node:assert/strict";

import { PHONE, assertFitsWidth, follow, logIn, openDemo, pageTest } from "./harness.js";
import { serve } from "./servers.js";

const JOBS = `JobID|JobName|User|Account|Cluster|State|Start|End|Elapsed|AllocCPUS|NNodes|TotalCPU
1|md_1|ann|chem|alpha|COMPLETED|1772330400|1772366400|10:00:00|16|1|10:00:00
2|md_2|ann|chem|alpha|COMPLETED|1772416800|1772452800|10:00:00|16|1|10:00:00
3|fit|bob|bio|alpha|COMPLETED|1772416800|1772452800|10:00:00|8|1|10:00:00
`;

pageTest("staff go from the ranking to a job, dismiss its finding, leave a note and undo", async (page) => {
  const { url, run, addUser } = await serve();
  run(["import", "-"], JOBS);
  addUser("sue", "support");
  const ranked = () => page.locator(".ranked tbody th p").allTextContents();
  await page.goto(`${url}/ranking`);
  await logIn(page, "sue");
  assert.deepEqual(await ranked(), ["ann", "bob"]);
  await follow(page, page.locator(".ranked").getByRole("link", { name: "2 jobs" }));
  assert.match(await page.locator("#total").textContent(), /^2 jobs/);

  await follow(page, page.getByRole("link", { name: "md_1" }));
  await page.getByText("Dismiss this finding").click();
  await page.getByLabel("The reason").fill("Licensed for one core");
  await page.getByLabel("For which jobs").selectOption("recurring");
  await page.getByRole("button", { name: "Dismiss" }).click();
  assert.match(await page.locator(".dismissed").textContent(), /by sue .* Licensed for one core/);

  await follow(page, page.getByRole("link", { name: "Ranking" }));
  assert.deepEqual(await ranked(), ["bob"]);
  await follow(page, page.getByRole("link", { name: "Add a note on bob" }));
  await page.getByLabel("A new note").fill("Rang him");
  await page.getByRole("button", { name: "Add note" }).click();
  await page.locator(".written").waitFor();

  await follow(page, page.getByRole("link", { name: "Ranking" }));
  await page.getByRole("button", { name: "Undo" }).click();
  await page.locator(".ranked").getByRole("link", { name: "ann", exact: true }).waitFor();
  assert.match(await page.locator(".ranked").textContent(), /Rang him/);
});

pageTest("the analysis keeps its figures when its filters change, and a dot leads to its job", async (page) => {
  await openDemo(page, "/jobs?cluster=simulated");
  await follow(page, page.getByRole("link", { name: "Analyse" }));
  assert.ok((await page.locator(".roofline .patch").count()) > 0);
  await page.getByLabel("Across").selectOption("elapsed_s");
  await follow(page, page.getByRole("button", { name: "Plot" }));
  await page.locator("#filters summary").click();
  await page.getByLabel("User", { exact: true }).fill("alice");
  await follow(page, page.getByRole("button", { name: "Apply filters" }));
  assert.match(await page.locator(".scatter .across").textContent(), /^Run time/);
  await follow(page, page.locator(".scatter circle").last());
  await follow(page, page.locator(".facets").getByRole("link", { name: "alice" }));
  assert.ok((await page.locator(".savings > li").count()) > 0);
});

pageTest("the ranking, a user's page and the analysis fit a phone", async (page) => {
  const url = await openDemo(page, "/");
  for (const path of ["/ranking", "/ranking?of=running", "/users/alice", "/analysis"]) {
    await page.goto(url + path);
    await assertFitsWidth(page);
  }
}, PHONE);
