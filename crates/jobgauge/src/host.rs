//! This machine, as the schedulers crate needs to know it.

use jiff::Timestamp;
use jobgauge_schedulers::Host;
use jobgauge_site::Config;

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

/// The user whose rights this process has. `id` knows a site's LDAP names, and unlike `$USER` it
/// is right after `su`.
pub fn user_name(host: &Host) -> Option<String> {
    let asked = host.run("id", &["-un"]).ok().map(|mut name| name.read_to_end().trim().to_owned());
    asked.or_else(|| Some(host.var("USER").or(host.var("LOGNAME"))?.into()))
}
