//! People's mail addresses, as a directory, a provider or an administrator gave them.

use crate::catalogue::sql::Sql;
use crate::{Catalogue, Error, Result};

const MOST_BYTES: usize = 254;

impl Catalogue {
    pub fn address_of(&self, name: &str) -> Result<Option<String>> {
        let query = "SELECT address FROM addresses WHERE name = ?1";
        self.database.read(|sql| sql.value(query, &[&name]))
    }

    /// An empty one removes it.
    pub fn set_address(&self, name: &str, address: &str) -> Result<()> {
        if !address.is_empty() && !is_address(address) {
            let cause = format!("{address:?} is no mail address; write it like ann@example.org");
            return Err(Error::Refused(cause));
        }
        self.database.write(|sql| set(sql, name, address))
    }
}

pub(super) fn set(sql: &Sql, name: &str, address: &str) -> Result<()> {
    if address.is_empty() {
        return sql.execute("DELETE FROM addresses WHERE name = ?1", &[&name]).map(drop);
    }
    let statement = "INSERT INTO addresses VALUES (?1, ?2) ON CONFLICT (name)
        DO UPDATE SET address = excluded.address WHERE addresses.address <> excluded.address";
    sql.execute(statement, &[&name, &address]).map(drop)
}

/// One bare address, with nothing that could end a header or begin a second address.
pub(super) fn is_address(text: &str) -> bool {
    let is_odd = |c: char| c.is_whitespace() || c.is_control() || "<>,;:\"()\\@".contains(c);
    let is_part = |part: &str| !part.is_empty() && !part.contains(is_odd);
    text.len() <= MOST_BYTES
        && text.split_once('@').is_some_and(|(user, domain)| is_part(user) && is_part(domain))
}
