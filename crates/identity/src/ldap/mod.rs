//! An LDAP directory.

mod inquiry;

use std::sync::Arc;

use jobgauge_site::LdapConfig;
use ldap3::{LdapConn, LdapConnSettings, dn_escape, ldap_escape};
use rustls::ClientConfig;

use crate::{Fault, Person, trust};
pub use inquiry::Inquiry;

const PASSWORD_VARIABLE: &str = "JOBGAUGE_LDAP_PASSWORD";
/// Of a name or a password. Nobody has a longer one, and a directory may hang up on it.
const MOST_BYTES: usize = 1024;

pub struct Directory {
    config: LdapConfig,
    /// The DN and the password of the account that searches. Without one, that is anonymous.
    reader: Option<(String, String)>,
    tls: Option<Arc<ClientConfig>>,
}

impl Directory {
    /// Reads the files, and asks nothing yet.
    pub fn new(config: &LdapConfig) -> Result<Self, Fault> {
        for (key, filter) in [("user", &config.user_filter), ("group", &config.group_filter)] {
            ldap3::parse_filter(filled(filter, "a", "a"))
                .map_err(|()| Fault(format!("login.ldap.{key}_filter: {filter:?} is no filter")))?;
        }
        let file = config.bind_password_file.as_deref();
        let password = trust::secret("ldap.bind_password_file", file, PASSWORD_VARIABLE)?;
        if config.bind_dn.is_some() && password.is_none() {
            let cause =
                format!("login.ldap.bind_dn needs bind_password_file, or {PASSWORD_VARIABLE}");
            return Err(Fault(cause));
        }
        let has_tls = config.start_tls || config.urls.iter().any(|url| url.starts_with("ldaps:"));
        let tls =
            has_tls.then(|| trust::tls("ldap.ca_file", config.ca_file.as_deref())).transpose()?;
        Ok(Self { config: config.clone(), reader: config.bind_dn.clone().zip(password), tls })
    }

    /// `None` for a wrong name or password.
    pub fn log_in(&self, name: &str, password: &str) -> Result<Option<Person>, Fault> {
        // With an empty password, a bind succeeds as anonymous.
        let is_fit = |text: &str| (1..=MOST_BYTES).contains(&text.len()) && !text.contains('\0');
        if !is_fit(name) || !is_fit(password) {
            return Ok(None);
        }
        self.connect()?.log_in(name, password)
    }

    /// Whether it can be asked about somebody without their password.
    pub fn can_look_up(&self) -> bool {
        self.reader.is_some() || self.config.user_dn.is_none()
    }

    /// Whether passwords cross the network unencrypted.
    pub fn is_plain(&self) -> bool {
        !self.config.start_tls && self.config.urls.iter().any(|url| url.starts_with("ldap:"))
    }

    /// To the first server that answers.
    pub fn connect(&self) -> Result<Inquiry<'_>, Fault> {
        let mut faults = Vec::new();
        for url in &self.config.urls {
            match self.connect_to(url) {
                Ok(inquiry) => return Ok(inquiry),
                Err(Fault(cause)) => faults.push(cause),
            }
        }
        Err(Fault(faults.join("; ")))
    }

    pub fn connect_to<'a>(&'a self, url: &'a str) -> Result<Inquiry<'a>, Fault> {
        let mut settings = LdapConnSettings::new().set_conn_timeout(self.config.timeout);
        if let Some(tls) = &self.tls {
            settings = settings.set_config(Arc::clone(tls)).set_starttls(self.config.start_tls);
        }
        let connection = LdapConn::with_settings(settings, url)
            .map_err(|cause| inquiry::fault(url, "cannot connect", cause))?;
        Inquiry::open(self, url, connection)
    }

    fn dn_of(&self, name: &str) -> Option<String> {
        Some(self.config.user_dn.as_ref()?.replace("{user}", &dn_escape(name)))
    }
}

/// In one pass, so that neither text can bring a blank of its own.
fn filled(filter: &str, name: &str, dn: &str) -> String {
    let parts = filter.split("{dn}").map(|part| part.replace("{user}", &ldap_escape(name)));
    parts.collect::<Vec<_>>().join(&*ldap_escape(dn))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn directory() -> Directory {
        let user_dn = Some("uid={user},dc=a".into());
        Directory::new(&LdapConfig { user_dn, start_tls: false, ..LdapConfig::default() }).unwrap()
    }

    #[test]
    fn a_name_stays_text_in_a_filter_and_in_a_dn() {
        let filter = filled("(|(uid={user})(member={dn}))", "*)({dn}", "cn={user}\\,");
        assert_eq!(filter, r"(|(uid=\2a\29\28{dn})(member=cn={user}\5c,))");
        assert_eq!(directory().dn_of("a,ou=b+c").unwrap(), r"uid=a\2cou\3db\2bc,dc=a");
    }

    /// It has no server, so asking one is a fault.
    #[test]
    fn an_empty_password_is_never_sent() {
        assert!(directory().log_in("ann", "x").is_err());
        for (name, password) in [("ann", ""), ("", "x"), ("ann", "\0")] {
            assert_eq!(directory().log_in(name, password).unwrap(), None);
        }
    }
}
