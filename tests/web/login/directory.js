// A real OpenLDAP, which takes nothing without TLS and shows nothing to the anonymous.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";

import { PASSWORD } from "../servers.js";
import { CA, HOST, eventually, file, folder, freePort } from "./site.js";

export const BASE = "dc=example,dc=org";
export const READER = `cn=reader,${BASE}`;
export const dnOf = (name) => `uid=${name},ou=people,${BASE}`;

const person = (name, dn = dnOf(name)) =>
  `dn: ${dn}\nobjectClass: inetOrgPerson\nuid: ${name}\ncn: ${name}\nsn: ${name}\nmail: ${name.replace(/\W/g, "")}@example.org\nuserPassword: ${PASSWORD}`;
const group = (name, unit, ...members) =>
  [`dn: cn=${name},ou=${unit},${BASE}\nobjectClass: groupOfNames`, ...members.map((member) => `member: ${dnOf(member)}`)].join("\n");

const ENTRIES = [
  `dn: ${BASE}\nobjectClass: dcObject\nobjectClass: organization\no: example`,
  ...["people", "groups", "clubs"].map((unit) => `dn: ou=${unit},${BASE}\nobjectClass: organizationalUnit`),
  ...["ann", "bob", "lea", "ada", "guest"].map((name) => person(name)),
  person("o(dd*,=", dnOf("o(dd*\\,\\=")),
  `dn: cn=hpc-users,ou=groups,${BASE}\nobjectClass: posixGroup\ngidNumber: 100\n${["ann", "bob", "lea", "o(dd*,="].map((name) => `memberUid: ${name}`).join("\n")}`,
  group("hpc-chem", "groups", "ann", "bob"),
  group("hpc-chem-leads", "groups", "lea", "bob"),
  group("hpc-admins", "groups", "ada"),
  group("hpc-admins", "clubs", "ann"),
];

/** Ends with the test's `t`. `change` takes LDIF. */
export async function directory(t) {
  const data = mkdtempSync(join(folder, "slapd-"));
  const config = file(
    "slapd.conf",
    `${["core", "cosine", "inetorgperson", "nis"].map((name) => `include /etc/ldap/schema/${name}.schema`).join("\n")}
modulepath /usr/lib/ldap
moduleload back_mdb
moduleload memberof
TLSCertificateFile ${HOST.cert}
TLSCertificateKeyFile ${HOST.key}
security tls=1
allow bind_anon_dn
database mdb
suffix ${BASE}
rootdn ${READER}
rootpw "${PASSWORD}"
directory ${data}
dbnosync
overlay memberof
access to attrs=userPassword by * auth
access to * by users read
`,
  );
  const [ldap, ldaps] = [`ldap://127.0.0.1:${await freePort()}`, `ldaps://127.0.0.1:${await freePort()}`];
  const slapd = spawn("/usr/sbin/slapd", ["-d", "0", "-f", config, "-h", `${ldap} ${ldaps}`], { stdio: "inherit" });
  const ended = once(slapd, "close");
  const stop = () => (slapd.kill(), ended);
  t.after(stop);
  const env = { ...process.env, LDAPTLS_CACERT: CA.cert };
  const change = (input) => execFileSync("ldapmodify", ["-a", "-x", "-H", ldaps, "-D", READER, "-w", PASSWORD], { env, input, stdio: "pipe" });
  const answers = () => {
    try {
      return change("") && true;
    } catch {
      return false;
    }
  };
  await eventually(answers, true);
  change(`${ENTRIES.join("\n\n")}\n`);
  return { ldap, ldaps, change, stop };
}
