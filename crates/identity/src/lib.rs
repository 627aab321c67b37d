//! Asks LDAP and OpenID Connect who a person is. Every call blocks, for a limited time.

mod dn;
mod ldap;
mod oidc;
mod rights;
mod trust;

use jobgauge_model::Text;

pub use ldap::{Directory, Inquiry};
pub use oidc::{Attempt, Provider};
pub use rights::{Group, Rights, Staff, lead_groups};

#[derive(Clone, Debug, PartialEq)]
pub struct Person {
    /// As the source spells it, whatever was typed.
    pub name: Text,
    /// A provider's own name for the person, which never changes and is never given twice.
    pub subject: Option<String>,
    pub groups: Vec<Group>,
    pub address: Option<String>,
}

/// Its words hold no secret, but are for administrators: they name hosts and entries.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fault(String);
