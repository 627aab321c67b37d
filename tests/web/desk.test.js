// The support desk.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { PHONE, assertFitsWidth, follow, logIn, openDemo, pageTest } from "./harness.js";
import { serve } from "./servers.js";

const JOBS = readFileSync(new URL("../fixtures/studies/jobs.txt", import.meta.url), "utf8");
// `true` takes any mail, and keeps none.
const CONFIG = '[notify]\nfrom = "desk@example.org"\nsendmail = "/bin/true"\naddresses.domain = "example.org"';

pageTest("staff preview a mail from a job's page, send it, and find it at the desk", async (page) => {
  const { url, run, addUser } = await serve({ config: CONFIG });
  run(["import", "-"], JOBS);
  addUser("sue", "support");
  await page.goto(`${url}/jobs/alpha/1`);
  await logIn(page, "sue");
  await follow(page, page.getByRole("link", { name: "Mail the user" }));
  await page.getByLabel("A few words of your own").fill("Call <me> today");
  await follow(page, page.getByRole("button", { name: "Preview" }));
  const preview = await page.locator("#letter iframe").getAttribute("srcdoc");
  assert.match(preview, /Call &lt;me&gt; today/);
  await page.setViewportSize(PHONE.viewport);
  await assertFitsWidth(page);

  await follow(page, page.getByRole("button", { name: "Send" }));
  for (let tries = 0; tries < 300 && !(await page.locator("#outbox .pill.good").count()); tries++) {
    await page.waitForTimeout(200);
    await page.reload();
  }
  await assertFitsWidth(page);
  await follow(page, page.getByRole("link", { name: /^About your job 1/ }));
  assert.match(await page.locator("#delivery").textContent(), /ann@example\.org/);
  await assertFitsWidth(page);
  for (const [part, words] of [["Before and after", /too early to tell/], ["Audit log", /mail-written/]]) {
    await follow(page, page.getByRole("link", { name: part }));
    assert.match(await page.locator("main").textContent(), words);
    await assertFitsWidth(page);
  }
});

pageTest("the demo previews a mail, and sends none", async (page) => {
  await openDemo(page, "/jobs?name=train_potential");
  await page.goto(new URL(await page.locator('tbody a[href*="/jobs/"]').first().getAttribute("href"), page.url()).href);
  await follow(page, page.getByRole("link", { name: "Mail the user" }));
  assert.match(await page.locator("#letter pre").textContent(), /idle-gpu/);
  assert.match(await page.locator("form .notice").textContent(), /simulated/);
  assert.equal(await page.getByRole("button", { name: "Send" }).count(), 0);
});
