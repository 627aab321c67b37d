//! Finds the server that a command talks to, and the token for it.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use jobgauge_client::Client;
use jobgauge_model::read_settings;
use jobgauge_schedulers::Host;
use jobgauge_site::Config;

use crate::folders;

#[derive(clap::Args)]
pub struct Token {
    /// The file that holds the server's token [default: JOBGAUGE_TOKEN is the token, or else
    /// ~/.config/jobgauge/token holds it]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl Token {
    /// `None` if no token is given and there is none in the usual place.
    pub fn find(&self) -> Result<Option<String>, String> {
        let given = env::var("JOBGAUGE_TOKEN").ok().filter(|token| !token.is_empty());
        if self.token_file.is_none() && given.is_some() {
            return Ok(given);
        }
        let usual = folders::own_config().map(|own| own.join("token")).filter(|path| path.exists());
        let read = |path: PathBuf| {
            fs::File::open(&path)
                .and_then(read_settings)
                .map_err(|error| format!("{}: {error}", path.display()))
        };
        self.token_file.clone().or(usual).map(read).transpose()
    }

    pub fn client(&self, url: &str, timeout: Duration) -> Result<Client, String> {
        let token = self.find()?.ok_or("no token: set JOBGAUGE_TOKEN, or give --token-file")?;
        Client::new(url, &token, timeout).map_err(|error| error.to_string())
    }
}

/// The one that is asked if no flag names another.
pub fn usual_server<'a>(config: &'a Config, host: &'a Host) -> Option<&'a str> {
    host.var("JOBGAUGE_SERVER").or(config.server.url.as_deref())
}
