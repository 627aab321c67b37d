//! Since when a setting has had its value, so that nothing from before a change is acted on.

use jiff::Timestamp;

use super::told::NO_RUN;
use crate::Result;
use crate::catalogue::Catalogue;
use crate::catalogue::sql::Sql;

/// Each setting is one topic, `name=value`, which sorts between `name=` and `name>`.
const OF_SETTING: &str = "run = ?1 AND topic >= ?2 AND topic < ?3";

impl Catalogue {
    /// Since when it has had this value without a break. `None` if it has another.
    pub fn setting_since(&self, name: &str, value: &str) -> Result<Option<Timestamp>> {
        let query = "SELECT at FROM told WHERE run = ?1 AND topic = ?2";
        self.database.read(|sql| sql.value(query, &[&NO_RUN, &format!("{name}={value}")]))
    }

    /// `None` turns it off. Saying the same again changes nothing.
    pub fn note_setting(&self, name: &str, value: Option<&str>, now: Timestamp) -> Result<()> {
        let topic = value.map(|value| format!("{name}={value}"));
        let query = format!("SELECT topic FROM told WHERE {OF_SETTING}");
        let [first, end] = ['=', '>'].map(|sign| format!("{name}{sign}"));
        let noted = |sql: &Sql| sql.value::<String>(&query, &[&NO_RUN, &first, &end]);
        if self.database.read(noted)? == topic {
            return Ok(());
        }
        self.database.write(|sql| {
            if noted(sql)? != topic {
                sql.execute(
                    &format!("DELETE FROM told WHERE {OF_SETTING}"),
                    &[&NO_RUN, &first, &end],
                )?;
                if let Some(topic) = &topic {
                    let insert = "INSERT INTO told (run, topic, at) VALUES (?1, ?2, ?3)";
                    sql.execute(insert, &[&NO_RUN, topic, &now])?;
                }
            }
            Ok(())
        })
    }
}
