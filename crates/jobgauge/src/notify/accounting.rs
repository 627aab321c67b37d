//! Digests from the scheduler's accounting, with no server.

use std::collections::BTreeMap;
use std::process::ExitCode;

use jiff::Timestamp;
use jobgauge_model::{Report, count};
use jobgauge_notify::{Channel, Journal, Letter, Lock, Notifier, Outbox};
use jobgauge_render::text::harmless;
use jobgauge_schedulers::Host;
use jobgauge_site::{
    Config, Dialects, Filter, GatherError, Gathered, Order, Reports, gather, parse_time,
};

use super::sent::{Sent, print_sent};
use super::{Args, Format, name_cluster, state_file};
use crate::console::{complain, list_skipped};
use crate::host::this_host;
use crate::lookup::with_remedy;
use crate::progress::Bar;

pub fn notify(args: &Args, config: &Config, notifier: &Notifier) -> Result<ExitCode, String> {
    let (path, host) =
        (args.state.clone().unwrap_or_else(|| state_file(config)), this_host(config));
    let read = || Journal::read(&path).map_err(|error| error.to_string());
    if !args.sends() {
        let mut journal = if args.preview { Journal::default() } else { read()? };
        let letters = due(args, config, notifier, &host, &mut journal)?;
        let messages: Vec<_> = letters.iter().map(|l| notifier.write(l, host.now)).collect();
        return args.show(notifier, &messages).map(|()| ExitCode::SUCCESS);
    }
    let Some(lock) = Lock::take(&path).map_err(|error| error.to_string())? else {
        complain("another `jobgauge notify` is at work on the same state file; leaving it to that");
        return Ok(ExitCode::SUCCESS);
    };
    let (mut journal, mut is_whole) = (read()?, true);
    // What waits is sent even if the scheduler gives no answer today.
    let letters = due(args, config, notifier, &host, &mut journal);
    for letter in letters.iter().flatten() {
        let channels = config.notify.channels();
        // One that can go nowhere stays due. Beside a webhook, the mail waits in the outbox.
        if channels == [Channel::Mail]
            && let Err(error) = notifier.address(&letter.user, None)
        {
            complain(&error.cause);
            is_whole = false;
        } else {
            journal.queue(letter, &notifier.write(letter, host.now), &channels);
        }
    }
    journal.save(&lock, host.now).map_err(|error| error.to_string())?;
    is_whole &= deliver(&Outbox::beside(&path), notifier, args.format, host.now)?;
    letters.map(|_| ExitCode::from(u8::from(!is_whole)))
}

fn due(
    args: &Args,
    config: &Config,
    notifier: &Notifier,
    host: &Host,
    journal: &mut Journal,
) -> Result<Vec<Letter>, String> {
    let (notify, now) = (&config.notify, host.now);
    let named = args.since.as_ref().map(|time| parse_time(time, now, &config.zone)).transpose()?;
    if !notify.has_policies() || !(args.preview || notify.is_digest_day(now, &config.zone)) {
        return Ok(Vec::new());
    }
    let looks_back = named.is_none() && (args.from.is_empty() || notify.look_back.is_some());
    let since = named.or_else(|| looks_back.then(|| notify.horizon(now)));
    let filter = Filter { users: args.user.clone(), since, ..Filter::default() };
    let order = Order { from: args.from.clone(), filter, all_users: true, ..Order::default() };
    let Gathered { mut runs, mut chosen, verdicts, skipped, .. } =
        match gather(&order, config, host, &Bar::new("Reading")) {
            Err(GatherError::NoJobs) => return Ok(Vec::new()),
            gathered => gathered.map_err(with_remedy)?,
        };
    list_skipped(&skipped);
    name_cluster(&mut runs, config);
    chosen.retain(|run| {
        let job = &runs[*run].job;
        let Some(user) = &job.user else { return false };
        let first = notify.since(now, journal.last_digest(user));
        !journal.has_told(&job.key(), now) && (!looks_back || job.end.or(job.start) >= Some(first))
    });
    let dialects = Dialects::new(config, args.from.is_empty().then_some(host));
    let reports =
        Reports::new(&runs, chosen, &config.policy).with_verdicts(&verdicts).in_dialects(dialects);
    let mut by_user = BTreeMap::<&str, Vec<usize>>::new();
    for (position, job) in reports.jobs().enumerate() {
        by_user.entry(job.user.as_deref().unwrap_or_default()).or_default().push(position);
    }
    let letters = by_user.into_iter().filter_map(|(user, positions)| {
        let own = positions.into_iter().map(|position| reports.get(position));
        let own: Vec<Report> = own.filter(|report| notify.concerns(report)).collect();
        notifier.digest(user, &own, journal.last_digest(user), now)
    });
    Ok(letters.collect())
}

/// Whether all went out.
fn deliver(
    outbox: &Outbox,
    notifier: &Notifier,
    format: Format,
    now: Timestamp,
) -> Result<bool, String> {
    let round = outbox.empty(now, &mut |parcel| notifier.send(parcel.channel, &parcel.message));
    round.failures.iter().for_each(|failure| complain(&harmless(failure)));
    if round.waiting > 0 {
        complain(&format!("{} kept for the next run", count(round.waiting, "message")));
    }
    let sent = round.sent.iter().map(|(parcel, to)| Sent {
        id: &parcel.message.id,
        user: &parcel.message.user,
        channel: parcel.channel.id(),
        to: Some(to.as_str()),
        subject: &parcel.message.subject,
    });
    print_sent(&sent.collect::<Vec<_>>(), round.waiting, format)?;
    Ok(round.failures.is_empty())
}
