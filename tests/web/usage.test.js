// Service units, grants and energy on the pages of projects and users.

import assert from "node:assert/strict";

import { PHONE, assertFitsWidth, openDemo, pageTest } from "./harness.js";

pageTest("a project's page shows its grant burning down, and its usage as a table and as CSV", async (page) => {
  await openDemo(page, "/projects/biophysics");
  const section = page.locator("#accounting");
  assert.match(await section.locator(".remainder").textContent(), /^[\d,]+ of 120,000 service units left$/);
  const line = await section.locator(".burn-down path.line").first().boundingBox();
  assert.ok(line.width > 20 && line.height > 5);
  assert.match(await section.locator("table").last().textContent(), /estimated/);
  await assertFitsWidth(page);

  const address = await section.getByRole("link", { name: "The service units as CSV" }).getAttribute("href");
  const csv = await page.evaluate(async (path) => (await fetch(path)).text(), address);
  assert.match(csv, /^key,jobs,core_hours,.*\n(alice|hana)\/simulated\//);
}, PHONE);
