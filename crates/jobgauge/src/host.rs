//! This machine, and who runs us on it.

use jiff::Timestamp;
use jobgauge_schedulers::Host;
use jobgauge_site::{Config, user_name};

pub fn this_host(config: &Config) -> Host {
    let as_text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        name.into_string().ok().zip(value.into_string().ok())
    };
    Host {
        env: std::env::vars_os().filter_map(as_text).collect(),
        name: rustix::system::uname().nodename().to_string_lossy().into_owned(),
        // The commands print times in this process's zone, whatever the files were written in.
        zone: jiff::tz::TimeZone::system(),
        now: Timestamp::now(),
        timeout: config.command_timeout,
    }
}

pub fn this_user(host: &Host) -> Result<String, String> {
    user_name(host).ok_or_else(|| "cannot tell who you are: neither `id` nor $USER says".into())
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
