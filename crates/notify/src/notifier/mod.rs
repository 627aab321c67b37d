//! The configuration with its files loaded: writes messages, and sends them.

use std::sync::Arc;

use jiff::Timestamp;
use jobgauge_model::{Finding, Report, Seconds, encoded};

use crate::address::AddressBook;
use crate::item::{Told, plain};
use crate::policy::Policy;
use crate::templates::Templates;
use crate::transport::mail::Mail;
use crate::transport::smtp::Relay;
use crate::transport::webhook::Webhook;
use crate::{Channel, Kind, Letter, Message, NotifyConfig, Retry, SendError, SetupError};

#[derive(Clone)]
pub struct Notifier(Arc<Parts>);

struct Parts {
    config: NotifyConfig,
    url: Option<String>,
    templates: Templates,
    addresses: AddressBook,
    relay: Option<Relay>,
    webhook: Option<Webhook>,
}

impl Notifier {
    /// Jobs are linked if the server's `url` is known.
    pub fn open(config: &NotifyConfig, url: Option<&str>) -> Result<Self, SetupError> {
        let timeout = config.timeout();
        let relay = config.smtp.as_ref().map(|smtp| Relay::open(smtp.get_ref(), timeout));
        let webhook = config.webhook.as_ref().map(|hook| Webhook::open(hook.get_ref(), timeout));
        Ok(Self(Arc::new(Parts {
            config: config.clone(),
            url: url.map(|url| url.trim_end_matches('/').into()),
            templates: Templates::load(config.templates.as_deref())?,
            addresses: AddressBook::open(&config.addresses, timeout)?,
            relay: relay.transpose()?,
            webhook: webhook.transpose()?,
        })))
    }

    /// The digest that is due for one user's runs, none of which they have been told of.
    ///
    /// A policy calls for it once its cool-down has passed since the user's last digest. It then
    /// takes along what the other policies have, so that a short cool-down starves no long one.
    pub fn digest(
        &self,
        user: &str,
        reports: &[Report],
        last_digest: Option<Timestamp>,
        now: Timestamp,
    ) -> Option<Letter> {
        let config = &self.0.config;
        let reports: Vec<_> = reports.iter().filter(|report| config.concerns(report)).collect();
        let reached: Vec<_> = config.policies().filter(|p| p.is_reached(&reports)).collect();
        let quiet_for = last_digest.map(|last| Seconds::between(last, now).unwrap_or_default());
        let is_due = |policy: &&Policy| quiet_for.is_none_or(|t| config.has_cooled_down(policy, t));
        if !reached.iter().any(is_due) {
            return None;
        }
        let told = reports.into_iter().filter_map(|report| {
            let is_told = |finding: &&Finding| {
                reached.iter().flat_map(|p| p.findings(report)).any(|f| f.rule == finding.rule)
            };
            let findings: Vec<_> = report.verdict.findings.iter().filter(is_told).collect();
            (!findings.is_empty()).then_some(Told { report, findings })
        });
        let letter = Letter {
            policies: reached.iter().filter_map(|policy| policy.name.clone()).collect(),
            texts: reached.iter().filter_map(|policy| policy.text.clone()).collect(),
            ..self.letter(Kind::Digest, user)
        };
        Some(letter.with_runs(told.collect()))
    }

    /// With the errors and warnings of one run, whatever the policies say.
    pub fn about(&self, kind: Kind, user: &str, report: &Report) -> Letter {
        self.about_all(kind, user, std::slice::from_ref(report))
    }

    pub fn about_all(&self, kind: Kind, user: &str, reports: &[Report]) -> Letter {
        let told = reports
            .iter()
            .map(|report| Told { report, findings: report.verdict.problems().collect() });
        self.letter(kind, user).with_runs(told.collect())
    }

    pub fn project_url(&self, project: &str) -> Option<String> {
        self.0.url.as_ref().map(|url| format!("{url}/projects/{}", encoded(project)))
    }

    /// One that says nothing yet.
    pub fn letter(&self, kind: Kind, user: &str) -> Letter {
        let config = &self.0.config;
        let name = config.site_name.clone().or_else(|| config.from.as_ref()?.0.name.clone());
        Letter {
            kind,
            user: user.into(),
            site_name: name.unwrap_or_else(|| "Your cluster's support team".into()),
            reply_to: config.reply_to.as_ref().map(|desk| desk.0.email.to_string()),
            url: self.0.url.clone(),
            ..Letter::default()
        }
    }

    pub fn write(&self, letter: &Letter, now: Timestamp) -> Message {
        let words =
            self.0.templates.render(&Letter { user: plain(&letter.user), ..letter.clone() });
        Message {
            html: words.html,
            data: serde_json::to_value(letter).unwrap_or_default(),
            ..Message::new(letter.kind, &letter.user, &words.subject, words.text, now)
        }
    }

    pub fn address(&self, user: &str, known: Option<&str>) -> Result<String, SendError> {
        self.0.addresses.find(user, known).map(|address| address.to_string())
    }

    /// Where all mail goes during a trial.
    pub fn redirect_to(&self) -> Option<String> {
        self.0.config.redirect_to.as_ref().map(|staff| staff.0.email.to_string())
    }

    /// Waits until the other side has taken it, and gives the address or host that it went to.
    pub fn send(&self, channel: Channel, message: &Message) -> Result<String, SendError> {
        let Parts { config, addresses, relay, webhook, .. } = &*self.0;
        let address = || addresses.find(&message.user, message.address.as_deref());
        let mail = || Mail::new(config, message, address()?);
        match (channel, relay, &config.sendmail, webhook) {
            (Channel::Mail, Some(relay), ..) => {
                mail().and_then(|mail| relay.send(&mail).map(|()| mail.to.to_string()))
            }
            (Channel::Mail, _, Some(sendmail), _) => {
                let mail = mail()?;
                mail.hand_to(sendmail.get_ref(), config.timeout()).map(|()| mail.to.to_string())
            }
            (Channel::Webhook, .., Some(webhook)) => {
                let address = address().ok().map(|address| address.to_string());
                webhook.send(&Message { address, ..message.clone() }).map(|()| webhook.host.clone())
            }
            _ => Err(Retry::ChannelDown.because(format_args!("no {} is set up", channel.id()))),
        }
    }

    /// Whether the SMTP server, if there is one, lets us in. Nothing is sent.
    pub fn probe(&self) -> Result<(), SendError> {
        self.0.relay.as_ref().map_or(Ok(()), Relay::probe)
    }
}

#[cfg(test)]
mod tests;
