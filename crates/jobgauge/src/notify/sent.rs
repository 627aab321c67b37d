//! Tells what has gone out, whichever outbox it came from.

use jobgauge_render::text::harmless;
use serde_json::json;

use super::Format;
use crate::console::print_line;

pub struct Sent<'a> {
    pub id: &'a str,
    pub user: &'a str,
    pub channel: &'a str,
    pub to: Option<&'a str>,
    pub subject: &'a str,
}

pub(super) fn print_sent(sent: &[Sent], waiting: u64, format: Format) -> Result<(), String> {
    if format == Format::Json {
        let entry =
            |it: &Sent| json!({ "id": it.id, "user": it.user, "channel": it.channel, "to": it.to });
        let sent: Vec<_> = sent.iter().map(entry).collect();
        let document = json!({ "schema": 1, "sent": sent, "waiting": waiting });
        return print_line(format_args!("{document:#}"));
    }
    sent.iter().try_for_each(|Sent { user, to, subject, .. }| {
        let (to, user) = (to.unwrap_or_default(), harmless(user));
        print_line(format_args!("sent to {to} for {user}: {subject}"))
    })
}
