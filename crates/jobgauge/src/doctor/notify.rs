//! Whether the templates and secrets can be used, and the mail server lets us in.

use jobgauge_site::Config;

use super::Checks;

pub fn check(config: &Config, checks: &mut Checks) {
    let notifier = match crate::notify::open(config) {
        Ok(notifier) => notifier,
        Err(error) => {
            return checks.fail("notify", error, "correct it, or run this as the user who sends");
        }
    };
    let channels: Vec<_> = config.notify.channels().iter().map(|channel| channel.id()).collect();
    match notifier.probe() {
        Err(error) => checks.fail("notify", error, "correct [notify.smtp] in the configuration"),
        Ok(()) if channels.is_empty() => {}
        Ok(()) => checks.pass("notify", format!("set up for {}", channels.join(" and "))),
    }
}
