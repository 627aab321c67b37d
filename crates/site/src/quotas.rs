//! Runs the commands that tell disk quotas.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use jiff::Timestamp;
use jobgauge_ledger::quota::{self, Holder, Quota, QuotaCommand, Quotas};
use jobgauge_ledger::{By, Question, Statement};
use jobgauge_model::{Job, Verdict, lock};
use jobgauge_schedulers::{AskError, Host};

use crate::{Config, user_name};

const FRESH_FOR: Duration = Duration::from_secs(60);
const LONGEST_WAIT_OF_A_PAGE: Duration = Duration::from_secs(5);
const MOST_BYTES: usize = 1 << 20;
const MOST_HOLDERS: usize = 50;

/// Asks about each holder once a minute at most, however many want to know.
pub struct QuotaReader {
    host: Host,
    /// `None` leaves it to what is installed, and then only for whoever runs this.
    configured: Option<Vec<QuotaCommand>>,
    me: OnceLock<Option<String>>,
    answers: Mutex<HashMap<Holder, Asked>>,
}

/// When, and the answer once it has come.
type Asked = (Instant, Arc<OnceLock<Quotas>>);

impl QuotaReader {
    pub fn new(config: &Config, host: Host) -> Self {
        Self {
            host,
            configured: config.quota.clone(),
            me: OnceLock::new(),
            answers: Mutex::default(),
        }
    }

    /// A server runs only what its configuration names.
    pub fn for_pages(config: &Config) -> Self {
        let as_text = |(name, value): (OsString, OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        let host = Host {
            env: env::vars_os().filter_map(as_text).collect(),
            name: String::new(),
            zone: config.zone.clone(),
            now: Timestamp::now(),
            timeout: config.command_timeout.min(LONGEST_WAIT_OF_A_PAGE),
        };
        let configured = Some(config.quota.clone().unwrap_or_default());
        Self { configured, ..Self::new(config, host) }
    }

    /// Those of a user, and of projects that the user works in.
    pub fn of<'a>(
        &self,
        user: Option<&str>,
        projects: impl IntoIterator<Item = &'a str>,
    ) -> Quotas {
        let commands = match &self.configured {
            Some(commands) => commands.clone(),
            None => Some(self.installed())
                .filter(|found| !found.is_empty() && user.is_some() && user == self.me())
                .unwrap_or_default(),
        };
        let projects =
            BTreeSet::from_iter(projects).into_iter().map(|name| Holder::Project(name.into()));
        let holders = user.map(|name| Holder::User(name.into())).into_iter().chain(projects);
        let holders: Vec<_> = holders.filter(|_| !commands.is_empty()).collect();
        let mut all = Quotas::default();
        // One file system that hangs then costs one time-out.
        let asked = &holders[..holders.len().min(MOST_HOLDERS)];
        for quotas in at_once(asked, |holder| self.recent(holder, &commands)) {
            all.extend(quotas);
        }
        if holders.len() > MOST_HOLDERS {
            all.problems.push(format!("only the first {MOST_HOLDERS} were asked about"));
        }
        all
    }

    /// Those of the one user who is asked about, or else of whoever runs this, and of their projects.
    pub fn beside(&self, statement: &Statement, question: &Question) -> Quotas {
        let user = match &question.users[..] {
            [user] => Some(user.as_str()),
            _ => self.me(),
        };
        let column = statement.by.iter().position(|by| *by == By::Project);
        let column = column.filter(|_| question.users.len() == 1);
        let charged = statement.rows.iter().filter_map(|row| row.keys.get(column?)?.as_deref());
        self.of(user, question.projects.iter().map(|name| name.as_str()).chain(charged))
    }

    /// Adds to `disk-full` which quota is full. It is not for storing: it holds only today.
    pub fn explain(&self, job: &Job, verdict: &mut Verdict) {
        for finding in verdict.findings.iter_mut().filter(|finding| finding.rule == "disk-full") {
            let quotas = self.of(job.user.as_deref(), job.project.as_deref());
            let said = finding.quote.as_deref().unwrap_or_default();
            if let Some(words) = quota::explain_failed_write(&quotas, said) {
                finding.why = format!("{} {words}", finding.why).into();
            } else if !quotas.problems.is_empty() {
                finding.why += " Today's quotas could not be read; `jobgauge usage` says why.";
            }
        }
    }

    fn me(&self) -> Option<&str> {
        self.me.get_or_init(|| user_name(&self.host)).as_deref()
    }

    fn installed(&self) -> Vec<QuotaCommand> {
        let mounts = self.host.find("lfs").and_then(|_| fs::read_to_string("/proc/mounts").ok());
        let lustre = mounts.iter().flat_map(|mounts| mounts.lines()).filter_map(|line| {
            let mut fields = line.split(' ');
            let (mount, kind) = (fields.nth(1)?, fields.next()?);
            (kind == "lustre").then_some(mount)
        });
        QuotaCommand::usual(self.host.find("quota").is_some(), &lustre.collect::<Vec<_>>())
    }

    fn recent(&self, holder: &Holder, commands: &[QuotaCommand]) -> Quotas {
        let answer = {
            let mut answers = lock(&self.answers);
            answers.retain(|_, (asked, _)| asked.elapsed() < FRESH_FOR);
            answers.entry(holder.clone()).or_insert((Instant::now(), Arc::default())).1.clone()
        };
        answer.get_or_init(|| self.ask(holder, commands)).clone()
    }

    fn ask(&self, holder: &Holder, commands: &[QuotaCommand]) -> Quotas {
        let commands: Vec<_> = commands.iter().filter_map(|it| it.words_for(holder)).collect();
        let mut all = Quotas::default();
        for answer in at_once(&commands, |words| self.run(words)) {
            match answer {
                Ok(quotas) => all.held.extend(quotas.into_iter().map(|it| (holder.clone(), it))),
                // A guess may well be wrong: not every project is a group.
                Err(_) if self.configured.is_none() => {}
                Err(cause) => all.problems.push(format!("{holder}: {cause}")),
            }
        }
        all
    }

    fn run(&self, words: &[String]) -> Result<Vec<Quota>, String> {
        let (program, arguments) = words.split_first().ok_or("the command is empty")?;
        let read = |printed: &[u8]| {
            quota::read(&String::from_utf8_lossy(printed), Timestamp::now())
                .map_err(|cause| format!("cannot read the answer of {program}: {cause}"))
        };
        let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
        match self.host.run_bytes(program, &arguments, MOST_BYTES) {
            Ok(printed) => read(&printed),
            // `quota` fails when a quota is exceeded, and `lfs` when one disk is silent.
            Err(AskError::Refused { output, message, .. }) => {
                let quotas = read(&output).ok().filter(|quotas| !quotas.is_empty());
                quotas.ok_or_else(|| format!("{program} failed: {message}"))
            }
            Err(AskError::Timeout { after, .. }) => {
                Err(format!("{program} gave no answer within {}s", after.as_secs_f64()))
            }
            Err(error) => Err(error.to_string()),
        }
    }
}

/// In the order of `items`.
fn at_once<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let work = &work;
        let start = |item| thread::Builder::new().spawn_scoped(scope, move || work(item)).ok();
        let threads: Vec<_> = items.iter().map(start).collect();
        let done = threads.into_iter().map(|thread| thread?.join().ok());
        done.zip(items).map(|(result, item)| result.unwrap_or_else(|| work(item))).collect()
    })
}
