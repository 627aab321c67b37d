// Logging in through the OpenID provider.

import assert from "node:assert/strict";

import { follow, pageTest } from "../harness.js";
import { SECRET, provider } from "./provider.js";
import { CA, STRANGER, file, rights, site } from "./site.js";

const BROWSER = { ignoreHTTPSErrors: true, tolerated: /40[13]/ };

function siteOf(issuer, { more = "", secret = SECRET, ca = CA } = {}) {
  const files = `client_secret_file = "${file(`secret-${secret.length}`, secret)}"\nca_file = "${ca.cert}"`;
  return site(`${more}\n[login.oidc]\nissuer = "${issuer}"\nclient_id = "jobgauge"\nlabel = "Example ID"\n${files}`);
}

async function started(t, options) {
  const { issuer, register } = await provider(t);
  const server = await siteOf(issuer, options);
  register(server.url);
  return { ...server, issuer, register };
}

/** In a browser with no cookies. `meanwhile` runs while the provider's page is open. */
async function signOn(page, address, who, meanwhile) {
  await page.context().clearCookies();
  await page.goto(address);
  await follow(page, page.getByRole("link", { name: "Continue with Example ID" }));
  await meanwhile?.();
  await page.getByLabel("Who").fill(who);
  await follow(page, page.getByRole("button", { name: "Sign in" }));
}

const problem = (page) => page.getByRole("alert").textContent();

pageTest("a link to a job opens it after single sign-on, and the claims give the rights", async (page, t) => {
  const { url, doctor } = await started(t);
  await signOn(page, `${url}/jobs/alpha/1?start=1767607200`, "ann");
  assert.equal(page.url(), `${url}/jobs/alpha/1?start=1767607200`);
  assert.match(await page.locator("h1").textContent(), /anns-job/);
  assert.deepEqual(await rights(page, url), ["user", "chem"]);
  await signOn(page, `${url}/jobs/alpha/2`, "lea");
  assert.match(await page.locator("h1").textContent(), /bobs-job/);
  await signOn(page, `${url}/admin/user?name=ann`, "ada");
  assert.equal(await page.getByLabel("Mail address").inputValue(), "ann@example.org");
  assert.deepEqual((await doctor("oidc")).map(({ status }) => status), ["ok"]);
}, BROWSER);

pageTest("a refusal says why, and nobody gets another's account", async (page, t) => {
  const { url, addUser } = await started(t);
  addUser("ada", "user");
  await signOn(page, url, "ann");
  for (const [who, why] of Object.entries({ guest: /in no group/, nobody: /access_denied/, namesake: /somebody else/, ada: /through this server/ })) {
    await signOn(page, url, who);
    assert.match(await problem(page), why);
  }
}, BROWSER);

pageTest("a login ends once, and only in the browser that began it", async (page, t) => {
  const { url } = await started(t);
  await signOn(page, url, "ann", () => page.context().clearCookies({ name: "jobgauge_sign_on" }));
  assert.match(await problem(page), /another browser/);
  const othersAnswer = page.url();
  await page.request.get(`${url}/login/oidc`, { maxRedirects: 0 });
  await page.goto(othersAnswer);
  assert.match(await problem(page), /another browser/);

  const callback = page.waitForRequest(/\/login\/oidc\/callback/);
  await signOn(page, url, "ann");
  await page.goto((await callback).url());
  assert.match(await problem(page), /did not confirm/);
}, BROWSER);

pageTest("a login can end on another server, and under a new key", async (page, t) => {
  const { url, issuer, register } = await started(t);
  const other = await siteOf(issuer, { more: `server.url = "${url}"` });
  for (const algorithm of ["RS256", "ES256"]) {
    register(url, algorithm);
    await signOn(page, `${other.url}/jobs/alpha/1`, "ann");
    assert.equal(page.url(), `${url}/jobs/alpha/1`);
  }
}, BROWSER);

pageTest("a wrong client secret or CA lets nobody in", async (page, t) => {
  const { url, issuer } = await started(t, { secret: "wrong" });
  await signOn(page, url, "ann");
  assert.match(await problem(page), /did not confirm/);
  const misled = await siteOf(issuer, { ca: STRANGER });
  assert.match((await misled.doctor("oidc"))[0].summary, /certificate/);
}, BROWSER);
