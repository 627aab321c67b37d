//! A statement, as a server hands it to `usage`.

use jobgauge_ledger::Statement;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

/// `GET /api/v1/usage?format=statement`
#[derive(Serialize, Deserialize)]
pub struct ServedUsage {
    version: u32,
    statement: Statement,
}

impl ServedUsage {
    pub fn new(statement: Statement) -> Self {
        Self { version: VERSION, statement }
    }

    pub fn read(body: &[u8]) -> Result<Statement, String> {
        let cause = match serde_json::from_slice(body) {
            Ok(Self { version: VERSION, statement }) if is_whole(&statement) => {
                return Ok(statement);
            }
            Ok(Self { version, .. }) => format!("it has format {version}"),
            Err(error) => error.to_string(),
        };
        Err(format!("cannot read the server's answer ({cause}); is it a later jobgauge?"))
    }
}

fn is_whole(Statement { by, rows, .. }: &Statement) -> bool {
    rows.iter().all(|row| row.keys.len() == by.len())
}
