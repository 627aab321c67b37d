//! The log of the commands that keep running.

use std::io;

use tracing::Level;

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
pub struct Log {
    /// How log lines on stderr are written
    #[arg(long, value_enum, default_value_t)]
    log_format: LogFormat,

    /// The least grave level that is logged: error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: Level,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum LogFormat {
    #[default]
    Text,
    Json,
}

impl Log {
    pub fn start(&self) {
        let log = tracing_subscriber::fmt().with_writer(io::stderr).with_target(false);
        // Otherwise a log on a full disk would end the process that is to report it.
        let log = log.with_max_level(self.log_level).log_internal_errors(false);
        match self.log_format {
            LogFormat::Text => log.init(),
            LogFormat::Json => log.json().flatten_event(true).init(),
        }
        // A thread's panic does not end these commands, so it belongs among their log's lines.
        std::panic::set_hook(Box::new(|panic| tracing::error!(cause = panic.to_string(), "bug")));
    }
}

/// For a command that has its own things to say.
pub fn warnings_only() {
    Log { log_format: LogFormat::Text, log_level: Level::WARN }.start();
}
