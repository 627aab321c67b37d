// The administrators' pages.

import assert from "node:assert/strict";

import { PHONE, assertFitsWidth, follow, logIn, pageTest } from "./harness.js";
import { PASSWORD, serve } from "./servers.js";

pageTest("an administrator manages a user, a token, a grant and the notice, also on a phone", async (page) => {
  const { url, addUser } = await serve();
  addUser("root", "admin");
  const press = (name) => follow(page, page.getByRole("button", { name, exact: true }));
  const open = (name) => follow(page, page.getByRole("link", { name, exact: true }));
  const fill = async (fields) => {
    for (const [label, value] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(value);
  };
  const table = () => page.locator("tbody").textContent();
  await page.goto(url);
  await logIn(page, "root");
  await page.getByLabel("Logged in as root").click();
  await open("Administration");

  await fill({ Name: "lea", Projects: "chem", Password: PASSWORD });
  await press("Add the user");
  await open("lea");
  await page.getByLabel("Role").selectOption("lead");
  await press("Save the rights");
  await press("Disable");
  await open("Users");
  assert.match(await table(), /lea disabled\s*lead\s*chem/);

  await open("Tokens");
  await fill({ "Acts as": "nodes" });
  await press("Create the token");
  assert.match(await page.locator("#token").textContent(), /^jg1_/);

  await open("Grants");
  await fill({ Project: "chem", "Service units": "5000", "First day": "2026-01-01", "Last day": "2026-12-31" });
  await press("Add the grant");
  assert.match(await table(), /chem\s*5.?000/);

  await open("Notice");
  await fill({ Text: "Down on <b>Tuesday" });
  await press("Show the notice");
  await page.setViewportSize(PHONE.viewport);
  for (const path of ["/admin", "/admin/user?name=lea", "/admin/projects", "/admin/tokens", "/admin/grants", "/admin/notice", "/jobs"]) {
    await page.goto(url + path);
    assert.match(await page.locator("#banners").textContent(), /Down on <b>Tuesday/);
    await assertFitsWidth(page);
  }
});
