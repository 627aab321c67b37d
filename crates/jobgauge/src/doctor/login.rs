//! Whether the directory and the OpenID provider answer.

use jobgauge_identity::{Directory, Fault, Provider};
use jobgauge_model::count;
use jobgauge_site::{LdapConfig, LoginConfig};

use super::Checks;

pub fn check(config: &LoginConfig, checks: &mut Checks) {
    if let Some(ldap) = &config.ldap {
        match Directory::new(ldap) {
            Ok(directory) => check_directory(&directory, ldap, checks),
            Err(fault) => {
                checks.fail("ldap", fault, "correct [login.ldap], or run this as the server's user")
            }
        }
    }
    if let Some(oidc) = &config.oidc {
        match Provider::new(oidc).and_then(|provider| provider.check()) {
            Ok(keys) => {
                let keys = count(keys as u64, "key");
                checks.pass("oidc", format!("{} answers, and signs with {keys}", oidc.issuer));
            }
            Err(fault) => checks.fail(
                "oidc",
                fault,
                "check issuer, ca_file and client_secret_file in [login.oidc]",
            ),
        }
    }
}

fn check_directory(directory: &Directory, config: &LdapConfig, checks: &mut Checks) {
    for url in &config.urls {
        let examine = || -> Result<(), Fault> {
            let mut inquiry = directory.connect_to(url)?;
            if directory.can_look_up() { inquiry.check_bases() } else { Ok(()) }
        };
        match examine() {
            Ok(()) => checks.pass("ldap", format!("{url} answers")),
            Err(fault) => {
                let remedy = "check url, start_tls, ca_file, bind_dn and the bases in [login.ldap]";
                checks.fail("ldap", fault, remedy);
            }
        }
    }
    if directory.is_plain() {
        let remedy = "use ldaps://, or leave start_tls on";
        checks.warn("ldap", "passwords go to the directory unencrypted", remedy);
    }
    if !directory.can_look_up() {
        let remedy = "give a bind_dn that may read people and groups";
        checks.warn("ldap", "a change of groups holds only from a person's next login", remedy);
    }
}
