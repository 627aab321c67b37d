// The logins, in one process, so that they share one browser.

import "./ldap.test.js";
import "./oidc.test.js";
