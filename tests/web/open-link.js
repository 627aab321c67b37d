// For the system tests: opens a link as a user who has yet to log in, and prints the heading that it leads to.
// Usage: node open-link.js URL USER PASSWORD

import { launch } from "./chromium.js";

const [url, user, password] = process.argv.slice(2);
const browser = await launch();
try {
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  await page.goto(url);
  await page.getByLabel("User name").fill(user);
  await page.getByLabel("Password").fill(password);
  await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name: "Log in" }).click()]);
  console.log(await page.locator("h1").textContent());
} finally {
  await browser.close();
}
