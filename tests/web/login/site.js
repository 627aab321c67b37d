// What both suites share: a site's own CA, and a server with two jobs.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

import { serve } from "../servers.js";

const JOBS = `JobID|JobName|User|Account|Cluster|State|Start|End|Elapsed|AllocCPUS
1|anns-job|ann|chem|alpha|COMPLETED|2026-01-05T10:00:00|2026-01-05T11:00:00|01:00:00|1
2|bobs-job|bob|chem|alpha|COMPLETED|2026-01-05T10:00:00|2026-01-05T11:00:00|01:00:00|1
`;
const GROUPS = `
[login.groups]
allow = ["hpc-users"]
admin = ["hpc-admins"]
member = ["hpc-{project}"]
lead = ["hpc-{project}-leads"]
`;

export const folder = mkdtempSync(join(tmpdir(), "jobgauge-login-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

/** Writes a file, and returns its path. */
export function file(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

function certificate(name, ...more) {
  const [cert, key] = ["pem", "key"].map((kind) => join(folder, `${name}.${kind}`));
  const common = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"];
  execFileSync("openssl", [...common, "-subj", `/CN=${name}`, "-out", cert, "-keyout", key, ...more], { stdio: "pipe" });
  return { cert, key };
}

export const CA = certificate("site");
export const STRANGER = certificate("stranger");
export const HOST = certificate(
  "host",
  ...["-CA", CA.cert, "-CAkey", CA.key],
  ...["-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"],
);

/** Job 1 is ann's and job 2 bob's, both in chem. `doctor` gives the checks of one kind. */
export async function site(config) {
  const server = await serve({ config: `${config}\n${GROUPS}\n[[follow]]\nenabled = false` });
  server.run(["import", "-"], JOBS);
  // Not `run`, which would block the provider in this process.
  const flags = ["doctor", "--format", "json", "--data", server.data];
  const report = () => new Promise((done) => execFile(process.env.JOBGAUGE, flags, { env: server.env }, (_, stdout) => done(stdout)));
  return {
    ...server,
    doctor: async (kind) => JSON.parse(await report()).checks.filter(({ check }) => check === kind),
    /** The status with which the form is answered. */
    attempt: async (username, password) =>
      (await fetch(`${server.url}/login`, { method: "POST", body: new URLSearchParams({ username, password }), redirect: "manual" })).status,
  };
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Asks until the answer is the expected one, for as long as a busy machine may need. */
export async function eventually(ask, expected) {
  for (let tries = 0; tries < 600 && (await ask()) !== expected; tries++) await setTimeout(100);
  assert.equal(await ask(), expected);
}

/** The role, and then the projects. */
export async function rights(page, url) {
  await page.goto(`${url}/account`);
  return page.locator("main .titled .tag").allTextContents();
}
