// Servers of the binary in JOBGAUGE, each on a free port of the loopback and in a folder of its own.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

export const PASSWORD = "correct horse battery";

const PATIENCE_MS = 480_000;
const binary = process.env.JOBGAUGE ?? "jobgauge";
const started = [];
let sharedDemo;

/**
 * The one demo that all tests share, once its history is complete. `link` logs in as alice, an
 * administrator; bob is a plain user, with `password`.
 * @returns {Promise<{url: string, link: string, password: string}>}
 */
export function demo() {
  sharedDemo ??= start(["demo"], /history is complete/).then(({ said }) => {
    const [link] = said.match(/http:\S+/);
    return { url: new URL(link).origin, link, password: said.match(/the password (\S+)/)[1] };
  });
  return sharedDemo;
}

/**
 * An empty server. `run` runs another command on its data folder, and `addUser` adds an account
 * with PASSWORD.
 * @param {{flags?: string[], config?: string}} [options]
 */
export async function serve({ flags = [], config = "" } = {}) {
  const { said, data, env, stop } = await start(["serve", ...flags], /Listening on/, config);
  const run = (args, input) => execFileSync(binary, [...args, "--data", data], { env, input, encoding: "utf8", stdio: "pipe" });
  const addUser = (name, role, ...more) => run(["user", "add", name, "--role", role, ...more], PASSWORD);
  return { url: said.match(/Listening on (\S+)/)[1].replace(/\/$/, ""), run, addUser, stop, data, env };
}

export async function stopAll() {
  for (const { stop, folder } of started.splice(0)) {
    await stop();
    rmSync(folder, { recursive: true, force: true });
  }
}

async function start(args, ready, config = "") {
  const folder = mkdtempSync(join(tmpdir(), "jobgauge-web-"));
  const [data, configFile] = [join(folder, "data"), join(folder, "config.toml")];
  writeFileSync(configFile, config);
  const env = { ...process.env, JOBGAUGE_CONFIG: configFile, TZ: "UTC" };
  const child = spawn(binary, [...args, "--listen", "127.0.0.1:0", "--data", data], { env });
  const ended = once(child, "close");
  const stop = () => (child.kill(), ended);
  started.push({ stop, folder });

  let [said, log] = ["", ""];
  child.stderr.on("data", (text) => (log += text));
  const timer = setTimeout(stop, PATIENCE_MS);
  for await (const line of createInterface({ input: child.stdout })) {
    said += `${line}\n`;
    if (ready.test(line)) break;
  }
  clearTimeout(timer);
  child.stdout.resume();
  if (!ready.test(said)) throw new Error(`jobgauge ${args[0]} did not start:\n${said}${log}`);
  return { said, data, env, stop };
}
