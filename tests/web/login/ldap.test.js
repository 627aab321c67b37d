// Logging in through the directory.

import assert from "node:assert/strict";
import { test } from "node:test";

import { follow, logIn, pageTest } from "../harness.js";
import { PASSWORD } from "../servers.js";
import { BASE, READER, directory, dnOf } from "./directory.js";
import { CA, HOST, STRANGER, eventually, file, freePort, rights, site } from "./site.js";

const SEARCH = `bind_dn = "${READER}"
bind_password_file = "${file("reader", `${PASSWORD}\r\n`)}"
user_base = "ou=people,${BASE}"`;
const DIRECT = `user_dn = "${dnOf("{user}")}"`;
const GROUP_BASE = `group_base = "ou=groups,${BASE}"`;

const siteOf = (url, lines, ca = CA) => site(`[login]\nrefresh = "200ms"\n[login.ldap]\nurl = "${url}"\nca_file = "${ca.cert}"\n${lines.join("\n")}`);
const leaving = (group, attribute, value) => `dn: cn=${group},ou=groups,${BASE}\nchangetype: modify\ndelete: ${attribute}\n${attribute}: ${value}\n`;

pageTest("a link to a job opens it after a login under the directory's spelling of the name", async (page, t) => {
  const { url, doctor } = await siteOf((await directory(t)).ldaps, [SEARCH, GROUP_BASE]);
  await page.goto(`${url}/jobs/alpha/1`);
  await logIn(page, "ANN");
  assert.match(await page.locator("h1").textContent(), /anns-job/);
  assert.deepEqual(await rights(page, url), ["user", "chem"]);
  assert.equal((await page.request.get(`${url}/jobs/alpha/2`)).status(), 404);
  assert.deepEqual((await doctor("ldap")).map(({ status }) => status), ["ok"]);

  await page.context().clearCookies();
  await page.goto(`${url}/admin/user?name=ann`);
  await logIn(page, "ada");
  assert.equal(await page.getByLabel("Mail address").inputValue(), "ann@example.org");
  await page.goto(`${url}/admin/projects`);
  await eventually(async () => (await page.reload(), page.locator("tbody td").nth(1).textContent()), "bob, lea");
});

pageTest("a session and a token follow the groups, with no new login", async (page, t) => {
  const { ldap, change } = await directory(t);
  const { url, attempt } = await siteOf(ldap, [SEARCH, GROUP_BASE]);
  await page.goto(`${url}/account`);
  await logIn(page, "lea");
  await follow(page, page.getByRole("button", { name: "Create a token" }));
  const headers = { "X-Auth-Token": await page.locator("#token").textContent() };
  const job = `${url}/api/v1/jobs/alpha/1`;
  const statuses = async () => `${(await page.request.get(job)).status()} ${(await fetch(job, { headers })).status}`;
  assert.equal(await statuses(), "200 200");
  change(leaving("hpc-chem-leads", "member", dnOf("lea")));
  await eventually(statuses, "404 404");
  change(`dn: ${dnOf("lea")}\nchangetype: delete\n`);
  await eventually(statuses, "401 401");

  assert.equal(await attempt("bob", PASSWORD), 303);
  change(leaving("hpc-users", "memberUid", "bob"));
  assert.equal(await attempt("bob", PASSWORD), 403);
});

for (const [how, lines] of Object.entries({ "a search": SEARCH, "a direct bind": DIRECT })) {
  test(`with ${how}, names stay text and only the right password opens one's own account`, async (t) => {
    const { attempt, addUser, run } = await siteOf((await directory(t)).ldap, [lines, GROUP_BASE]);
    run(["user", "add", "bob", "--role", "admin"], "bob's local password");
    addUser("root", "admin");
    for (const [name, password, status] of [
      ["ann", PASSWORD, 303],
      ["o(dd*,=", PASSWORD, 303],
      ["root", PASSWORD, 303],
      ["ann", "wrong", 401],
      ["ann", "", 401],
      ["le*", PASSWORD, 401],
      ["lea)(uid=*", PASSWORD, 401],
      ["lea,ou=people", PASSWORD, 401],
      ["guest", PASSWORD, 403],
      ["bob", PASSWORD, 401],
      ["BOB", PASSWORD, 403],
    ]) {
      assert.equal(await attempt(name, password), status, `${name} with "${password}"`);
    }
    assert.match(run(["user", "list"]), /^ann +user .* ldap +active$/m);
    assert.throws(() => run(["user", "password", "ann"], PASSWORD), /kept by the site's directory/);
  });
}

pageTest("memberOf alone gives the groups", async (page, t) => {
  const { url } = await siteOf((await directory(t)).ldaps, [DIRECT]);
  await page.goto(url);
  await logIn(page, "ada");
  assert.deepEqual(await rights(page, url), ["admin"]);
});

test("a certificate counts only on the site's word, and the next server stands in", async (t) => {
  const { ldap, ldaps, stop } = await directory(t);
  for (const url of [ldap, ldaps]) {
    const misled = await siteOf(url, [SEARCH, GROUP_BASE], STRANGER);
    assert.equal(await misled.attempt("ann", PASSWORD), 503);
    assert.match((await misled.doctor("ldap"))[0].summary, /certificate/);
  }
  const { attempt, addUser } = await siteOf(`ldaps://127.0.0.1:${await freePort()} ${ldaps}`, [SEARCH, GROUP_BASE], HOST);
  addUser("root", "admin");
  assert.equal(await attempt("ann", PASSWORD), 303);
  await stop();
  assert.deepEqual([await attempt("ann", PASSWORD), await attempt("root", PASSWORD)], [503, 303]);
});
