// Empty, hostile and broken things, each on a server of its own.

import assert from "node:assert/strict";

import { PHONE, assertFitsWidth, follow, logIn, pageTest } from "./harness.js";
import { serve } from "./servers.js";

const HOSTILE = `"'></a><img src=x onerror=alert(1)><script>alert(2)</script>&amp;${"w".repeat(180)}`;

function accounting(...jobs) {
  const lines = jobs.map(({ id, name, elapsed }) => `${id}|${name}|ann|${name}|TIMEOUT|0:0|2026-03-01T08:00:00|${elapsed}|${elapsed}|4|00:10`);
  return ["JobID|JobName|User|Account|State|ExitCode|Start|Elapsed|Timelimit|NCPUS|TotalCPU", ...lines, ""].join("\n");
}

async function enter(page, options) {
  const server = await serve(options);
  server.addUser("ann", "admin");
  await page.goto(`${server.url}/`);
  await logIn(page, "ann");
  return server;
}

/** Tells the server what a scheduler said, as `jobgauge push` does. */
async function push(server, update) {
  const token = server.run(["token", "create", "push", "--role", "scheduler"]).trim();
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const body = JSON.stringify({ version: 1, update: { cluster: "alpha", at: new Date().toISOString(), ...update } });
  const response = await fetch(`${server.url}/api/v1/updates`, { method: "POST", headers, body });
  assert.ok(response.ok, await response.text());
}

pageTest("a fresh server says how to fill it", async (page) => {
  const { url } = await enter(page);
  for (const path of ["/", "/jobs", "/clusters"]) {
    await page.goto(url + path);
    assert.match(await page.locator(".empty").innerText(), /jobgauge import.*jobgauge init.*jobgauge agent/s);
    await assertFitsWidth(page);
  }
}, PHONE);

pageTest("a hostile name stays text, on every page under a sub-path", async (page) => {
  const { url, run } = await enter(page, { flags: ["--base-path", "/hpc/jobs"] });
  run(["import", "-"], accounting({ id: 7, name: HOSTILE, elapsed: "01:00:00" }));
  for (const path of ["/", "/jobs", `/search?q=${encodeURIComponent(HOSTILE)}`, "/search?q=7"]) {
    await page.goto(url + path);
    assert.ok((await page.locator("main").textContent()).includes(HOSTILE), path);
    assert.equal(await page.locator("main img, main script").count(), 0);
    await assertFitsWidth(page);
    const targets = await page.locator("a[href], form").evaluateAll((all) => all.map((one) => one.href ?? one.action));
    assert.deepEqual(targets.filter((target) => !target.startsWith(`${url}/`)), []);
  }
}, PHONE);

pageTest("short jobs are hidden, but counted and a click away", async (page) => {
  const { url, run } = await enter(page);
  run(["import", "-"], accounting({ id: 7, name: "long", elapsed: "01:00:00" }, { id: 8, name: "brief", elapsed: "00:01:00" }));
  await page.goto(`${url}/jobs?sort=id`);
  assert.match(await page.locator("#total").innerText(), /^1 job · 1 short job is hidden/);
  await follow(page, page.getByRole("link", { name: "Show short jobs" }));
  assert.deepEqual(await page.locator(".runs .id").allTextContents(), ["7", "8"]);
});

pageTest("a scheduler's fault is on every page until it answers again", async (page) => {
  const server = await enter(page);
  await push(server, { problem: "squeue timed out" });
  for (const path of ["/", "/jobs", "/clusters/alpha", "/account"]) {
    await page.goto(server.url + path);
    assert.match(await page.locator("#banners").innerText(), /alpha is unreachable.*squeue timed out/s);
  }
  await push(server, { has_whole_queue: true });
  await page.reload();
  assert.equal(await page.locator("#banners p").count(), 0);
});

pageTest("ten thousand nodes fit the page", async (page) => {
  const server = await enter(page);
  const node = (_, n) => ({ host: `n${n}`, state: n % 100 ? "allocated" : "down", cpus: 64, cpus_allocated: 64, load: 16 });
  await push(server, { nodes: Array.from({ length: 10_000 }, node) });
  await page.goto(`${server.url}/clusters`);
  assert.equal(await page.locator(".nodes .node").count(), 10_000);
  assert.match(await page.locator(".usage").innerText(), /Allocated\s+100 %.*Really used\s+25 %/s);
  const width = async (selector) => (await page.locator(selector).boundingBox()).width;
  assert.equal(Math.round(100 * (await width(".core-bar .busy")) / (await width(".core-bar"))), 25);
  assert.ok((await page.locator(".nodes").boundingBox()).height < 1500);
  await assertFitsWidth(page);
});

pageTest("a missing page and a lost server are both said so", async (page) => {
  await page.clock.install();
  const server = await enter(page);
  await page.goto(`${server.url}/clusters/nowhere`);
  assert.match(await page.locator("main").innerText(), /no cluster "nowhere"/);
  await follow(page, page.getByRole("link", { name: "Home", exact: true }));
  await server.stop();
  await page.clock.fastForward("01:00");
  await page.getByText("The server is not answering").waitFor();
}, { tolerated: /404|ERR_CONNECTION/ });
