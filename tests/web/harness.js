// A test of a page. It fails too if the console shows an error or a request fails.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { launch } from "./chromium.js";
import { PASSWORD, demo, stopAll } from "./servers.js";

export const PHONE = { viewport: { width: 375, height: 740 }, hasTouch: true };

let browser;

after(async () => {
  await (await browser)?.close();
  await stopAll();
});

/**
 * @param {string} name
 * @param {(page: import("playwright-core").Page, t: object) => Promise<void>} body Gets a page with no cookies, and the test.
 * @param {object} [options] Those of a browser context, and `tolerated`: the complaints that this
 *   test brings about on purpose.
 */
export function pageTest(name, body, { tolerated, ...options } = {}) {
  test(name, async (t) => {
    browser ??= launch();
    const context = await (await browser).newContext({ viewport: { width: 1440, height: 900 }, ...options });
    const complaints = [];
    context.setDefaultTimeout(60_000);
    context.on("console", (message) => ["error", "warning"].includes(message.type()) && complaints.push(message.text()));
    context.on("weberror", (error) => complaints.push(String(error.error())));
    context.on("dialog", (dialog) => (complaints.push(`a dialog: ${dialog.message()}`), dialog.dismiss()));
    context.on("response", (response) => response.status() >= 400 && complaints.push(`${response.status()} ${response.url()}`));
    context.on("requestfailed", (request) => {
      // Leaving a page, or starting a download, calls off what is under way.
      const { errorText } = request.failure();
      if (errorText !== "net::ERR_ABORTED") complaints.push(`${errorText} ${request.url()}`);
    });
    try {
      await body(await context.newPage(), t);
      assert.deepEqual(complaints.filter((complaint) => !tolerated?.test(complaint)), []);
    } finally {
      await context.close();
    }
  });
}

/** Logs in to the demo as its administrator, and opens a path there. Returns the demo's URL. */
export async function openDemo(page, path) {
  const { url, link } = await demo();
  await page.goto(link);
  await page.goto(url + path);
  return url;
}

/** Through the form, which the page must show. */
export async function logIn(page, user, password = PASSWORD) {
  await page.getByLabel("User name").fill(user);
  await page.getByLabel("Password").fill(password);
  await follow(page, page.getByRole("button", { name: "Log in" }));
}

/** Clicks, and waits for the page that this leads to. */
export async function follow(page, control) {
  await Promise.all([page.waitForEvent("load"), control.click()]);
}

export async function assertFitsWidth(page) {
  const excess = await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
  assert.equal(excess, 0, `${page.url()} scrolls sideways`);
}
