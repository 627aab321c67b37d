// Retakes the README's pictures from the demo: run BINARY --screenshots

import { fileURLToPath } from "node:url";

import { launch } from "./chromium.js";
import { demo, stopAll } from "./servers.js";

const browser = await launch();
try {
  const { url, link } = await demo();
  const page = await browser.newPage({ viewport: { width: 1440, height: 846 } });
  const take = (name) => page.screenshot({ path: fileURLToPath(new URL(`../../docs/images/${name}.png`, import.meta.url)) });
  await page.goto(link);
  await page.goto(`${url}/jobs?cluster=simulated&user=alice&min_duration=30m`);
  await take("list");

  await page.goto(`${url}/jobs?name=cluster_frames&state=out-of-memory`);
  await page.goto(url + (await page.locator(".runs tbody th a").first().getAttribute("href")));
  await page.setViewportSize({ width: 1440, height: 1730 });
  await take("job");

  await page.goto(`${url}/ranking?cluster=simulated&days=all`);
  await page.setViewportSize({ width: 1440, height: 1250 });
  await take("ranking");
} finally {
  await browser.close();
  await stopAll();
}
