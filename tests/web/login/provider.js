// A real OpenID provider under TLS, with a login page of our own that asks only for a name.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";

import Provider from "oidc-provider";

import { HOST } from "./site.js";

export const SECRET = "a secret: with+odd/characters%";

const PEOPLE = {
  ann: { preferred_username: "ann", email: "ann@example.org", groups: ["hpc-users", "hpc-chem"] },
  lea: { preferred_username: "lea", groups: ["/hpc-users", "/hpc-chem-leads"] },
  ada: { preferred_username: "ada", groups: ["hpc-admins"] },
  guest: { preferred_username: "guest", groups: [] },
  namesake: { preferred_username: "ann", groups: ["hpc-users"] },
};
const FORM = `<!doctype html><link rel="icon" href="data:,"><form><input name="who" aria-label="Who"><button>Sign in</button></form>`;

/** Ends with the test's `t`. It answers once `register` has named the client; each call brings a new key. */
export async function provider(t) {
  let current;
  const tls = { cert: readFileSync(HOST.cert), key: readFileSync(HOST.key) };
  const server = createServer(tls, (request, response) =>
    request.url.startsWith("/interaction/") ? interact(current, request, response) : current.callback()(request, response),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => (server.closeAllConnections(), server.close()));
  // Another site than the server's 127.0.0.1, as far as cookies go.
  const issuer = `https://localhost:${server.address().port}`;
  const register = (url, algorithm = "RS256") => (current = new Provider(issuer, settings(url, algorithm)));
  return { issuer, register };
}

function settings(url, algorithm) {
  const { privateKey } = algorithm === "ES256" ? generateKeyPairSync("ec", { namedCurve: "P-256" }) : generateKeyPairSync("rsa", { modulusLength: 2048 });
  const client = { client_id: "jobgauge", client_secret: SECRET, redirect_uris: [`${url}/login/oidc/callback`] };
  return {
    clients: [{ ...client, id_token_signed_response_alg: algorithm }],
    jwks: { keys: [{ ...privateKey.export({ format: "jwk" }), kid: randomUUID() }] },
    claims: { openid: ["sub"], profile: ["preferred_username", "groups"], email: ["email"] },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId, ...PEOPLE[accountId] }) }),
    pkce: { required: () => true },
    cookies: { keys: [SECRET] },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    // Its own pages would load fonts from the internet.
    features: { devInteractions: { enabled: false } },
    renderError: (context, error) => (context.body = error),
  };
}

async function interact(current, request, response) {
  const accountId = new URL(request.url, current.issuer).searchParams.get("who");
  if (accountId === null) return response.setHeader("Content-Type", "text/html").end(FORM);
  if (!PEOPLE[accountId]) return current.interactionFinished(request, response, { error: "access_denied" });
  const grant = new current.Grant({ accountId, clientId: "jobgauge" });
  grant.addOIDCScope("openid profile email");
  return current.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}
