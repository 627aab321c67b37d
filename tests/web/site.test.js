// What all pages share, and the home and cluster pages, on the demo.

import assert from "node:assert/strict";

import { PHONE, assertFitsWidth, follow, logIn, openDemo, pageTest } from "./harness.js";
import { demo } from "./servers.js";

async function search(page, words) {
  await page.keyboard.press("/");
  await page.keyboard.type(words);
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
}

async function openSimulatedCluster(page) {
  await page.goto(`${(await demo()).url}/clusters`);
  await follow(page, page.locator("article:has(.simulated) h2 a"));
}

pageTest("the form refuses a wrong password, and then leads to the page that was asked for", async (page) => {
  const { url, password } = await demo();
  await page.goto(`${url}/jobs?state=completed`);
  await logIn(page, "bob", "not his password");
  await page.getByRole("alert").waitFor();
  await logIn(page, "bob", password);
  assert.equal(page.url(), `${url}/jobs?state=completed`);
  assert.deepEqual(new Set(await page.locator(".owner p:first-child").allTextContents()), new Set(["bob"]));
}, { tolerated: /401/ });

pageTest("a count on the home page is that of the list behind it", async (page) => {
  const { url, password } = await demo();
  await page.goto(url);
  await logIn(page, "bob", password);
  assert.equal(await page.locator("#wider").count(), 0);
  assert.notEqual(await page.locator(".trend li[style]").count(), 0);
  const total = page.getByRole("link", { name: /^Total/ });
  const jobs = await total.locator("b").innerText();
  await follow(page, total);
  assert.equal(await page.locator("#total").innerText(), `${jobs} jobs`);
});

pageTest("a search leads to the one job, to those of that name, or to advice", async (page) => {
  await openDemo(page, "/jobs?name=cluster_frames");
  const id = await page.locator(".runs .id").first().innerText();
  await search(page, id);
  assert.match(new URL(page.url()).pathname, new RegExp(`^/jobs/[^/]+/${id}$`));
  await search(page, "hurricane");
  assert.match(await page.locator(".runs tbody th a").first().innerText(), /^hurricane/);
  await search(page, "987654321");
  assert.match(await page.locator(".empty").innerText(), /No job that you can see has this id/);
});

pageTest("the keyboard alone skips the navigation, and opens and closes a menu", async (page) => {
  await openDemo(page, "/jobs");
  const focused = () => page.locator(":focus");
  await page.keyboard.press("Tab");
  assert.equal(await focused().innerText(), "Skip to the content");
  await page.keyboard.press("Enter");
  for (let tabs = 0; (await focused().innerText()) !== "Filters"; tabs++) {
    assert.ok(tabs < 10, "the filters are among the first stops");
    await page.keyboard.press("Tab");
  }
  assert.equal(await focused().evaluate((element) => getComputedStyle(element).outlineStyle), "solid");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Tab");
  assert.equal(await focused().getAttribute("value"), "pending");
  await page.keyboard.press("Escape");
  assert.equal(await focused().innerText(), "Filters");
  assert.ok(await page.locator("form.filters").isHidden());
});

pageTest("the theme follows the system until one is chosen, which the next page keeps", async (page) => {
  const url = await openDemo(page, "/");
  const isDark = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);
  assert.ok(await isDark());
  await page.getByLabel("Logged in as alice").click();
  await page.getByLabel("Light").check();
  assert.ok(!(await isDark()));
  await page.goto(`${url}/jobs`);
  assert.ok(!(await isDark()));
}, { colorScheme: "dark" });

pageTest("no page scrolls sideways on a phone, with its menus open or shut", async (page) => {
  const url = await openDemo(page, "/");
  for (const path of ["/", "/jobs?state=completed,running&since=30d", "/clusters", "/account"]) {
    await page.goto(url + path);
    await assertFitsWidth(page);
    for (const menu of await page.locator("details.menu").all()) {
      await menu.locator("summary").tap();
      const { x, width } = await menu.locator(".card").boundingBox();
      assert.ok(x >= 0 && x + width <= PHONE.viewport.width, `a menu of ${path} is cut off`);
      await page.keyboard.press("Escape");
    }
  }
  await openSimulatedCluster(page);
  await assertFitsWidth(page);
}, PHONE);

pageTest("a cluster shows its use, nodes and queue, and refreshes itself", async (page) => {
  await page.clock.install();
  await openDemo(page, "/");
  await openSimulatedCluster(page);
  assert.match(await page.locator(".usage").innerText(), /Allocated\s+\d+ %.*Really used\s+\d+ %/s);
  assert.match(await page.locator("#history .legend").first().innerText(), /Busy cores\s+Allocated cores/);
  assert.notEqual(await page.locator(".queue tbody tr").count(), 0);

  await page.locator(".usage").evaluate((card) => card.replaceChildren());
  await page.clock.fastForward("01:00");
  await page.locator(".usage .core-bar").waitFor();

  await page.locator(".node-states a:has(.down)").click();
  await page.locator(".nodes .allocated").first().waitFor({ state: "detached" });
  await follow(page, page.locator(".nodes .down").first());
  assert.match(page.url(), /\/nodes\//);
});

pageTest("a plain user sees the nodes without links, and nobody else in the queue", async (page) => {
  const { url, password } = await demo();
  await page.goto(url);
  await logIn(page, "bob", password);
  await openSimulatedCluster(page);
  assert.notEqual(await page.locator(".nodes .node").count(), 0);
  assert.equal(await page.locator("a[href*='/nodes/'], .troubles").count(), 0);
  const owners = await page.locator(".queue tbody td:nth-child(4)").allTextContents();
  assert.deepEqual(owners.filter((owner) => owner !== "bob"), []);
});
