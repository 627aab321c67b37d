//! Digests from a server's data folder, through its outbox.

use std::process::ExitCode;
use std::sync::Arc;

use jiff::Timestamp;
use jobgauge_model::count;
use jobgauge_monitor::desk::{Desk, Round};
use jobgauge_site::{Config, parse_time};
use jobgauge_store::{Catalogue, Outgoing, OutgoingState};

use super::Args;
use super::sent::{Sent, print_sent};
use crate::console::complain;

pub fn notify(args: &Args, config: Config) -> Result<ExitCode, String> {
    let now = Timestamp::now();
    let since = args.since.as_ref().map(|time| parse_time(time, now, &config.zone)).transpose()?;
    let is_day = args.preview || config.notify.is_digest_day(now, &config.zone);
    let (url, monitor) = (config.server.url.clone(), Arc::new(args.data.open_existing(config)?));
    let desk = Desk::open(Arc::clone(&monitor), url.as_deref(), Vec::new());
    let desk = desk.map_err(|error| error.to_string())?;
    let round = Round { since, users: &args.user, is_preview: args.preview, ..Round::default() };
    let digests = if is_day { desk.due_digests(&round, now) } else { Ok(Vec::new()) };
    let digests = digests.map_err(|error| error.to_string())?;
    if !args.sends() {
        let messages: Vec<_> = digests.into_iter().map(|digest| digest.message).collect();
        return args.show(&desk.notifier, &messages).map(|()| ExitCode::SUCCESS);
    }
    let catalogue = &monitor.store.catalogue;
    let (tried, waiting) =
        (digests.iter().try_for_each(|digest| desk.post_digest(digest, now).map(drop)))
            .and_then(|()| empty_outbox(&desk, catalogue))
            .map_err(|error| error.to_string())?;
    if waiting > 0 {
        complain(&format!("{} kept in the outbox", count(waiting, "message")));
    }
    let (sent, failed): (Vec<&Outgoing>, Vec<&Outgoing>) =
        tried.iter().partition(|row| row.state == OutgoingState::Sent);
    let sent = sent.into_iter().map(|row| Sent {
        id: &row.letter,
        user: &row.user,
        channel: &row.channel,
        to: row.address.as_deref(),
        subject: &row.subject,
    });
    print_sent(&sent.collect::<Vec<_>>(), waiting, args.format)?;
    Ok(ExitCode::from(u8::from(!failed.is_empty())))
}

/// Returns those that were tried, and how many still wait.
fn empty_outbox(
    desk: &Desk,
    catalogue: &Catalogue,
) -> jobgauge_store::Result<(Vec<Outgoing>, u64)> {
    let (began, mut tried) = (Timestamp::now(), Vec::new());
    catalogue.hurry_outbox(began)?;
    loop {
        // What fails is not due again by then, so this ends.
        let round = desk.send_due(began)?;
        if round.is_empty() {
            return Ok((tried, catalogue.backlog()?.waiting));
        }
        tried.extend(round);
    }
}
