//! A message as a mail, and its hand-over to `sendmail`.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use lettre::Address;
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::message::{Mailbox, MultiPart};

use crate::{Kind, Message, NotifyConfig, Retry, SendError, command};

/// All in 7 bits, so that any server takes it.
pub struct Mail {
    pub from: Address,
    pub to: Address,
    pub bytes: Vec<u8>,
}

impl Mail {
    pub fn new(config: &NotifyConfig, message: &Message, to: Address) -> Result<Self, SendError> {
        let from = config.from.as_ref().ok_or_else(|| Retry::ChannelDown.because("no `from`"))?;
        let (subject, to) = match &config.redirect_to {
            // The scheduler's own mail is no part of a trial.
            Some(staff) if message.kind != Kind::EndOfJob => {
                (format!("[for {to}] {}", message.subject), staff.0.email.clone())
            }
            _ => (message.subject.clone(), to),
        };
        let mut head = lettre::Message::builder()
            .from(from.0.clone())
            .to(Mailbox::new(None, to.clone()))
            // A reader would decode what looks like an encoded word, line breaks included.
            .subject(subject.replace("=?", "= ?"))
            .date(UNIX_EPOCH + message.created.as_duration().unsigned_abs())
            .message_id(Some(format!("<{}@{}>", message.id, from.0.email.domain())))
            // RFC 3834: no absence notice comes back to open a ticket.
            .raw_header(HeaderValue::new(
                HeaderName::new_from_ascii_str("Auto-Submitted"),
                "auto-generated".into(),
            ));
        if let Some(desk) = &config.reply_to {
            head = head.reply_to(desk.0.clone());
        }
        let text = message.text.clone();
        let mail = match message.html.clone() {
            Some(html) => head.multipart(MultiPart::alternative_plain_html(text, html)),
            None => head.header(ContentType::TEXT_PLAIN).body(text),
        };
        let bytes = mail.map_err(|error| Retry::Never.because(error))?.formatted();
        Ok(Self { from: from.0.email.clone(), to, bytes })
    }

    pub fn hand_to(&self, sendmail: &Path, timeout: Duration) -> Result<(), SendError> {
        let fail =
            |retry: Retry, cause| retry.because(format_args!("{}: {cause}", sendmail.display()));
        let mut command = Command::new(sendmail);
        command.args(["-i", "-f", self.from.as_ref(), "--", self.to.as_ref()]);
        let local = String::from_utf8_lossy(&self.bytes).replace("\r\n", "\n");
        let finished = command::run(&mut command, local.as_bytes(), timeout)
            .map_err(|error| fail(Retry::ChannelDown, error.to_string()))?;
        match finished.status.code() {
            Some(0) => Ok(()),
            // sysexits.h: bad data, no such user, no such host.
            Some(65 | 67 | 68) => Err(fail(Retry::Never, finished.failure())),
            _ => Err(fail(Retry::Later, finished.failure())),
        }
    }
}
