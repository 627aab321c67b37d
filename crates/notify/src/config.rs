//! The `[notify]` table. Every command reads it, so nothing here opens the files that it names.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use jobgauge_model::{Job, Report, Seconds};
use serde::Deserialize;
use toml::Spanned;

use crate::Channel;
use crate::address::Mailbox;
use crate::lists::is_listed;
use crate::policy::Policy;
use crate::watch::{Cancel, Running};

const WEEK: Seconds = Seconds(7.0 * 86_400.0);
const MOST_POLICIES: usize = 1000;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NotifyConfig {
    pub(crate) from: Option<Mailbox>,
    pub(crate) reply_to: Option<Mailbox>,
    /// A trial: all mail goes here and none to users.
    pub redirect_to: Option<Mailbox>,
    pub(crate) site_name: Option<String>,
    pub(crate) templates: Option<PathBuf>,
    /// Where `notify` remembers what it sent, when there is no server.
    pub state_file: Option<PathBuf>,
    #[serde(deserialize_with = "crate::duration::some")]
    cool_down: Option<Seconds>,
    #[serde(deserialize_with = "crate::duration::some")]
    pub look_back: Option<Seconds>,
    #[serde(deserialize_with = "crate::duration::some")]
    timeout: Option<Seconds>,
    days: Vec<Day>,
    exempt_users: Vec<String>,
    exempt_projects: Vec<String>,
    pub(crate) addresses: Addresses,
    pub(crate) smtp: Option<Spanned<Smtp>>,
    pub(crate) sendmail: Option<Spanned<PathBuf>>,
    pub(crate) webhook: Option<Spanned<Webhook>>,
    pub(crate) policy: Vec<Spanned<Policy>>,
    #[serde(deserialize_with = "crate::duration::some")]
    gather: Option<Seconds>,
    pub running: Option<Running>,
    pub cancel: Option<Spanned<Cancel>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Addresses {
    pub users: BTreeMap<String, Mailbox>,
    pub file: Option<PathBuf>,
    pub command: Vec<String>,
    pub domain: Option<Spanned<String>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Smtp {
    pub host: String,
    pub port: Option<u16>,
    #[serde(default)]
    pub tls: Tls,
    pub ca_file: Option<PathBuf>,
    pub user: Option<String>,
    pub password_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Tls {
    #[default]
    #[serde(rename = "starttls")]
    Upgraded,
    Implicit,
    None,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Webhook {
    pub url: String,
    pub token_file: Option<PathBuf>,
    pub secret_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

/// A mistake in the table.
#[derive(Debug)]
pub struct Fault {
    /// A byte offset into the file.
    pub at: usize,
    pub cause: String,
}

impl Fault {
    pub(crate) fn unless<T>(
        holds: bool,
        value: &Spanned<T>,
        cause: impl ToString,
    ) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self { at: value.span().start, cause: cause.to_string() }) }
    }
}

impl NotifyConfig {
    /// Finds what no single value shows.
    pub fn check(&self, is_rule: &dyn Fn(&str) -> bool) -> Result<(), Fault> {
        let no_sender = "mail needs a sender: set `from` in [notify]";
        if let Some(table) = &self.smtp {
            let smtp = table.get_ref();
            Fault::unless(self.from.is_some(), table, no_sender)?;
            let is_host = !smtp.host.is_empty()
                && (smtp.host.parse::<std::net::IpAddr>().is_ok()
                    || !smtp.host.contains([':', '/', ' ']));
            Fault::unless(is_host, table, "`host` is a name alone; the port goes in `port`")?;
            let is_private = smtp.tls != Tls::None || smtp.user.is_none();
            Fault::unless(is_private, table, "a password is never sent with tls = \"none\"")?;
            let has_user = smtp.user.is_some() || smtp.password_file.is_none();
            Fault::unless(has_user, table, "`password_file` needs `user`")?;
        }
        if let Some(program) = &self.sendmail {
            Fault::unless(self.from.is_some(), program, no_sender)?;
            Fault::unless(self.smtp.is_none(), program, "set sendmail or [notify.smtp], not both")?;
        }
        if let Some(table) = &self.webhook {
            let url = table.get_ref().url.parse::<ureq::http::Uri>().unwrap_or_default();
            let is_web = matches!(url.scheme_str(), Some("http" | "https"));
            Fault::unless(is_web, table, "write `url` like https://desk.example.org/hook")?;
        }
        if let Some(domain) = &self.addresses.domain {
            let is_domain = lettre::Address::new("user", domain.get_ref()).is_ok();
            Fault::unless(is_domain, domain, "write `domain` like example.org")?;
        }
        for (position, policy) in self.policy.iter().enumerate() {
            let excess = format_args!("there can be at most {MOST_POLICIES} policies");
            Fault::unless(position < MOST_POLICIES, policy, excess)?;
            policy.get_ref().check(is_rule)?;
        }
        self.check_watch(is_rule)
    }

    pub fn channels(&self) -> Vec<Channel> {
        let mail = (self.smtp.is_some() || self.sendmail.is_some()).then_some(Channel::Mail);
        mail.into_iter().chain(self.webhook.as_ref().map(|_| Channel::Webhook)).collect()
    }

    /// Without the parts whose files may be at fault although mail could be sent.
    pub fn for_mail_alone(&self) -> Self {
        Self { templates: None, webhook: None, ..self.clone() }
    }

    pub fn is_on(&self) -> bool {
        !self.channels().is_empty()
    }

    pub fn has_policies(&self) -> bool {
        !self.policy.is_empty()
    }

    pub fn is_exempt(&self, job: &Job) -> bool {
        is_listed(&self.exempt_users, job.user.as_deref())
            || is_listed(&self.exempt_projects, job.project.as_deref())
    }

    /// Whether a policy covers one of its findings, however little they cost.
    pub fn concerns(&self, report: &Report) -> bool {
        !self.is_exempt(&report.evidence.job)
            && self.policies().any(|policy| policy.findings(report).next().is_some())
    }

    pub fn is_digest_day(&self, now: Timestamp, zone: &TimeZone) -> bool {
        let today = zone.to_datetime(now).weekday().to_monday_zero_offset();
        self.days.is_empty() || self.days.iter().any(|day| *day as i8 == today)
    }

    /// From when a user's jobs count. Those that ended during a cool-down are still owed.
    pub fn since(&self, now: Timestamp, last_digest: Option<Timestamp>) -> Timestamp {
        let usual = before(now, self.look_back.unwrap_or(WEEK));
        last_digest.filter(|last| *last >= self.horizon(now)).map_or(usual, |last| last.min(usual))
    }

    /// No user's jobs count from earlier than this.
    pub fn horizon(&self, now: Timestamp) -> Timestamp {
        let longest = self.policies().map(|policy| self.cool_down(policy)).reduce(Seconds::max);
        before(now, self.look_back.unwrap_or(WEEK) + longest.unwrap_or_default())
    }

    pub(crate) fn policies(&self) -> impl Iterator<Item = &Policy> {
        self.policy.iter().map(Spanned::get_ref)
    }

    pub(crate) fn cool_down(&self, policy: &Policy) -> Seconds {
        policy.cool_down.or(self.cool_down).unwrap_or(WEEK)
    }

    /// A weekly cron job may start a second, or a change of the clocks, early.
    pub(crate) fn has_cooled_down(&self, policy: &Policy, quiet_for: Seconds) -> bool {
        quiet_for >= self.cool_down(policy) * 0.99
    }

    /// How long a server lets a user's first finding wait, for others to join it in the digest.
    pub fn gather(&self) -> Seconds {
        self.gather.unwrap_or(Seconds::MINUTE)
    }

    /// How many policies are out of their cool-down.
    pub fn policies_due(&self, quiet_for: Option<Seconds>) -> usize {
        self.policies()
            .filter(|policy| quiet_for.is_none_or(|it| self.has_cooled_down(policy, it)))
            .count()
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.timeout.map_or(20.0, |time| time.0.clamp(0.1, 3600.0)))
    }
}

fn before(now: Timestamp, span: Seconds) -> Timestamp {
    let second = now.as_second().saturating_sub(span.0 as i64).max(0);
    Timestamp::from_second(second).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample::{config, day};

    #[test]
    fn jobs_that_ended_during_a_cool_down_stay_in_the_window() {
        let config = config("look_back = '2d'\n[[policy]]\ncool_down = '10d'");
        assert_eq!(config.since(day(30), None), day(28));
        assert_eq!(config.since(day(30), Some(day(29))), day(28));
        assert_eq!(config.since(day(30), Some(day(19))), day(19));
        assert_eq!(config.since(day(30), Some(day(17))), day(28));
    }

    #[test]
    fn digests_keep_to_their_days() {
        let config = config("days = ['mon', 'fri']");
        let is_on = |at: &str| config.is_digest_day(at.parse().unwrap(), &TimeZone::UTC);
        assert!(is_on("2026-03-02T08:00Z") && is_on("2026-03-06T08:00Z"));
        assert!(!is_on("2026-03-01T08:00Z"));
    }
}
