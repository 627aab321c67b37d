//! `jobgauge notify hook`. The scheduler's mail must go out whatever else fails, so each step that
//! could hang or panic has a thread and a deadline.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jobgauge_model::{Scheduler, Seconds};
use jobgauge_notify::{
    Call, Channel, Kind, Message, Notifier, NotifyConfig, Outbox, Parcel, Retry, SendError, command,
};
use jobgauge_render::text::harmless;
use jobgauge_site::Config;

use super::{state_file, verdict};
use crate::console::complain;
use crate::host::this_host;
use crate::options::Site;

/// For each of the steps but the wait. OpenPBS ends an epilogue after 30 s, and Grid Engine its
/// mailer after 60 s.
const STEP: Duration = Duration::from_secs(6);
const MOST_BODY_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// Takes the mail, as `mail -s SUBJECT RECIPIENT`, where [notify] has no way to send or that fails
    #[arg(long, value_name = "PROGRAM", default_value = "/usr/bin/mail")]
    mailer: PathBuf,

    /// How long to wait for the job's accounting record; 30s at most
    #[arg(long, value_name = "DURATION", default_value = "20s")]
    wait: Seconds,

    #[command(flatten)]
    site: Site,

    /// slurm, gridengine or pbs, and then the arguments that it gave
    #[arg(
        value_name = "SCHEDULER ARGUMENT",
        required = true,
        trailing_var_arg = true,
        allow_hyphen_values = true
    )]
    call: Vec<OsString>,
}

pub fn main(args: &Args) -> ExitCode {
    let words: Vec<String> = args.call.iter().map(|word| word.to_string_lossy().into()).collect();
    let Some(scheduler) = words.first().and_then(|name| Scheduler::from_id(name)) else {
        complain("name the scheduler first: slurm, gridengine or pbs");
        return ExitCode::FAILURE;
    };
    let is_pbs = scheduler == Scheduler::Pbs;
    let config = args.site.config().unwrap_or_else(|error| {
        complain(&error);
        args.site.with_flags(Config::default())
    });
    let config = Config { scheduler: Some(scheduler), ..config };
    let call = if is_pbs {
        epilogue(&words[1..], &config)
    } else {
        let event = std::env::var("SLURM_JOB_MAIL_TYPE").ok();
        Ok(Call::of_mailer(scheduler, &words[1..], body(scheduler), event.as_deref()))
    };
    let done = call.and_then(|call| Hook::new(args, config).handle(call));
    // PBS reruns a job whose epilogue ends with status 2, and may take its node out for others.
    ExitCode::from(u8::from(done.map_err(|error| complain(&error)).is_err() && !is_pbs))
}

/// Slurm writes none, and may leave its own standard input open.
fn body(scheduler: Scheduler) -> String {
    let patience = if scheduler == Scheduler::Slurm { Duration::from_secs(1) } else { STEP };
    let read = within(patience, |offer| {
        let mut bytes = Vec::new();
        if !io::stdin().is_terminal() {
            let _ = io::stdin().take(MOST_BODY_BYTES).read_to_end(&mut bytes);
        }
        offer(String::from_utf8_lossy(&bytes).into_owned());
    });
    read.unwrap_or_default()
}

/// The server's own mail cannot be changed from here, so this one goes beside it.
fn epilogue(words: &[String], config: &Config) -> Result<Call, String> {
    let mut host = this_host(config);
    host.timeout = STEP;
    let mut call = Call::of_epilogue(words, host.now)?;
    // PBS mails on `a` where it ended the job itself.
    let was_aborted = words[9].parse::<i32>().is_ok_and(|status| !(0..256).contains(&status));
    match host.run("qstat", &["-f", &words[0]]) {
        Ok(mut answer) => call.heed_mail_options(&answer.read_to_end(), was_aborted),
        Err(_) if words[0].contains('[') => call.recipients.clear(),
        Err(_) => {}
    }
    Ok(call)
}

struct Hook<'a> {
    args: &'a Args,
    config: Config,
    notifier: Option<Notifier>,
    /// The site's way of sending, until it fails.
    transport: Option<Notifier>,
}

impl<'a> Hook<'a> {
    fn new(args: &'a Args, config: Config) -> Self {
        let own = super::open(&config).map_err(|error| complain(&error)).ok();
        let plain = || Notifier::open(&NotifyConfig::default(), config.server.url.as_deref()).ok();
        // A bad template must not cost the way to send.
        let bare = || Notifier::open(&config.notify.for_mail_alone(), None).ok();
        let has_mail = config.notify.channels().contains(&Channel::Mail);
        let transport = own.clone().or_else(bare).filter(|_| has_mail);
        Self { args, notifier: own.or_else(plain), transport, config }
    }

    fn handle(mut self, call: Call) -> Result<(), String> {
        let verdict = self.verdict(&call).unwrap_or_default();
        if self.config.scheduler == Some(Scheduler::Pbs) {
            // That is the job's output.
            let _ = write!(io::stdout(), "{verdict}");
        }
        let text = match call.body.trim_end() {
            _ if verdict.is_empty() => call.body.clone(),
            "" => verdict,
            body => format!("{body}\n\n{verdict}"),
        };
        let (recipients, others) = call.sorted_recipients();
        let refusal = |word| format!("{word:?} is no recipient");
        let mut failures: Vec<_> = others.into_iter().map(refusal).collect();
        let (outbox, now) = (Outbox::beside(&state_file(&self.config)), Timestamp::now());
        let deadline = Instant::now() + 2 * STEP;
        for to in &recipients {
            let message = Message::new(Kind::EndOfJob, to, &call.subject, text.clone(), now);
            let message = Message { address: Some((*to).into()), ..message };
            if let Err(error) = self.send(&message, deadline) {
                failures.push(match outbox.put(&Parcel { channel: Channel::Mail, message }) {
                    Ok(()) => format!("{error}; the mail is kept, and goes with the next one"),
                    Err(lost) => format!("{error}; {lost}; it read:\n{}\n{text}", call.subject),
                });
            }
        }
        if !failures.is_empty() {
            return Err(failures.join("\n"));
        }
        if !recipients.is_empty() {
            outbox.empty(now, &mut |parcel| match parcel.message.kind {
                Kind::EndOfJob => self.send(&parcel.message, deadline),
                _ => Err(Retry::Later.because("digests are left to `jobgauge notify`")),
            });
        }
        Ok(())
    }

    fn verdict(&self, call: &Call) -> Option<String> {
        let (call, config, notifier) = (call.clone(), self.config.clone(), self.notifier.clone()?);
        let wait = Duration::from_secs_f64(self.args.wait.0.min(30.0));
        let deadline = Instant::now() + wait;
        within(wait.max(STEP), move |offer| {
            if let Err(error) = verdict::find(&call, &config, &notifier, deadline, offer) {
                complain(&error);
            }
        })
    }

    /// No new attempt begins after `deadline`.
    fn send(&mut self, message: &Message, deadline: Instant) -> Result<String, SendError> {
        if Instant::now() > deadline {
            return Err(Retry::ChannelDown.because("there was no time left to send"));
        }
        if let Some(notifier) = self.transport.take() {
            let (copy, sender) = (message.clone(), notifier.clone());
            let sent = within(STEP, move |offer| offer(sender.send(Channel::Mail, &copy)));
            let sent = sent.unwrap_or_else(|| Err(Retry::ChannelDown.because("sending timed out")));
            let is_down = sent.as_ref().is_err_and(|error| error.retry == Retry::ChannelDown);
            self.transport = Some(notifier).filter(|_| !is_down);
            match sent {
                Ok(place) => return Ok(place),
                Err(error) => complain(&error.cause),
            }
        }
        // Some `mail` programs obey a line that begins with a tilde, also from a pipe.
        let text = format!("\n{}", message.text).replace("\n~", "\n ~");
        let mut mail = Command::new(&self.args.mailer);
        mail.args(["-s", &message.subject, &message.user]);
        let fail = |cause: String| {
            Retry::Later.because(harmless(&format!("{}: {cause}", self.args.mailer.display())))
        };
        match command::run(&mut mail, &text.as_bytes()[1..], STEP) {
            Ok(finished) if finished.status.success() => Ok(message.user.clone()),
            Ok(finished) => Err(fail(finished.failure())),
            Err(error) => Err(fail(error.to_string())),
        }
    }
}

/// The last thing that `work` offered before it ended, panicked or ran out of time.
fn within<T: Send + 'static>(
    time: Duration,
    work: impl FnOnce(&dyn Fn(T)) + Send + 'static,
) -> Option<T> {
    let ((sender, offers), deadline) = (mpsc::channel(), Instant::now() + time);
    std::thread::Builder::new().spawn(move || work(&|offer| drop(sender.send(offer)))).ok()?;
    let next = || offers.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
    std::iter::from_fn(next).last()
}
