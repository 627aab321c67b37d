//! One connection, whose calls block, but not for ever.
//!
//! A statement may rightly take hours, and a hung server's kernel still answers for its sockets. So
//! only a second connection can tell slow from hung.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tokio_postgres::{Client, Error};

use super::cause;
use super::login::Login;

const SILENCE: Duration = Duration::from_secs(5);

pub struct Link {
    pub client: Client,
    pub login: Arc<Login>,
    runtime: Runtime,
}

pub enum Trouble {
    Failed(String),
    /// The connection is of no more use.
    Hangs(String),
}

impl Link {
    pub fn open(login: &Arc<Login>) -> Result<Self, String> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| error.to_string())?;
        let client = runtime.block_on(login.connect()).map_err(Trouble::into_words)?;
        Ok(Self { client, login: login.clone(), runtime })
    }

    pub fn wait<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T, Trouble> {
        self.runtime.block_on(async {
            let mut call = pin!(call);
            loop {
                if let Ok(outcome) = timeout(SILENCE, &mut call).await {
                    return outcome.map_err(|error| Trouble::Failed(cause(&error)));
                }
                // A refusal, as by a server that has no connection to spare, is a sign of life.
                if let Err(hang @ Trouble::Hangs(_)) = self.login.connect().await {
                    return Err(hang);
                }
            }
        })
    }
}

impl Trouble {
    pub fn into_words(self) -> String {
        let (Self::Failed(words) | Self::Hangs(words)) = self;
        words
    }
}
