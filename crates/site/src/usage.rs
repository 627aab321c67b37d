//! Service units from accounting alone.

use jiff::Timestamp;
use jobgauge_ledger::{Balance, Grant, Period, Question, Statement, Tally};
use jobgauge_model::{Evidence, Seconds, Skipped, State, Text};
use jobgauge_schedulers::Host;

use crate::{Config, Filter, GatherError, Gathered, Order, Progress, Reports, gather};

/// For "all time", since a scheduler that is given no beginning picks its own.
const BEFORE_ANY_JOB: Timestamp = Timestamp::constant(631_152_000, 0);

pub struct Usage {
    pub statement: Statement,
    pub skipped: Vec<Skipped>,
    /// Why the balances are missing.
    pub trouble: Option<GatherError>,
}

/// From the files or, with none, from the scheduler. Grants are the configuration's.
pub fn gather_usage(
    from: Vec<std::path::PathBuf>,
    question: &Question,
    config: &Config,
    host: &Host,
    progress: &dyn Progress,
) -> Result<Usage, GatherError> {
    let is_asked = from.is_empty();
    let find = |from, users: &[Text], Period { since, until }| -> Result<Gathered, GatherError> {
        let users = users.iter().map(ToString::to_string).collect();
        let since = since.or(is_asked.then_some(BEFORE_ANY_JOB));
        let filter = Filter {
            users,
            since,
            until: until.filter(|at| !is_asked || *at < host.now),
            ..Filter::default()
        };
        let order = Order { from, filter, all_users: true, ..Order::default() };
        let mut gathered = gather(&order, config, host, progress)?;
        if is_asked {
            gathered.runs.iter_mut().for_each(|run| run_on(run, host.now));
        }
        Ok(gathered)
    };
    let Gathered { runs, mut chosen, verdicts, skipped, .. } =
        find(from, &question.users, question.period)?;
    chosen.retain(|run| question.is_about(&runs[*run].job));
    let mut tally = Tally::new(question, &config.zone);
    for report in Reports::new(&runs, chosen, &config.policy).with_verdicts(&verdicts).outlines() {
        let (job, waste) = (&report.evidence.job, report.verdict.waste.core_hours);
        let bill = config.accounting.bill(job, waste, question.period, &config.zone);
        bill.entries(job).for_each(|entry| tally.add(&entry));
    }

    let shown = grants_of(question, config).filter(|grant| question.takes_in(grant, &config.zone));
    let balances = match shown.map(|grant| grant.from).min() {
        None => Ok(Vec::new()),
        Some(_) if !is_asked => Ok(balances(&runs, question, config, host.now)),
        // A balance counts everybody's jobs, and those outside the period too.
        Some(first) => {
            // An earlier grant may have taken some of it.
            let earlier = grants_of(question, config).filter(|grant| grant.to >= first);
            let first = earlier.fold(first, |first, grant| first.min(grant.from));
            let since = Period::of_days(first, first, &config.zone).since.min(Some(host.now));
            let all = find(Vec::new(), &[], Period { since, until: None });
            all.map(|all| balances(&all.runs, question, config, host.now))
        }
    };
    let (balances, trouble) =
        balances.map_or_else(|error| (Vec::new(), Some(error)), |all| (all, None));
    Ok(Usage { statement: tally.finish(&config.accounting, balances, host.now), skipped, trouble })
}

/// Not every scheduler says how long a job has run so far.
fn run_on(Evidence { job, .. }: &mut Evidence, now: Timestamp) {
    if job.state == State::Running && job.elapsed.is_none() {
        job.elapsed = job.start.and_then(|start| Seconds::between(start, now));
    }
}

fn grants_of<'a>(question: &'a Question, config: &'a Config) -> impl Iterator<Item = &'a Grant> {
    let asked = &question.projects;
    config
        .accounting
        .grants
        .iter()
        .filter(|grant| asked.is_empty() || asked.contains(&grant.project))
}

/// Of the projects that were asked about, or else of those in which the users have jobs.
fn balances(
    runs: &[Evidence],
    question: &Question,
    config: &Config,
    now: Timestamp,
) -> Vec<Balance> {
    let (accounting, zone) = (&config.accounting, &config.zone);
    let jobs = || runs.iter().map(|run| &run.job);
    let mut grants: Vec<_> = grants_of(question, config).cloned().collect();
    if question.projects.is_empty() && !question.users.is_empty() {
        let theirs: foldhash::HashSet<_> = jobs()
            .filter(|job| question.is_about(job))
            .filter_map(|job| job.project.as_ref())
            .collect();
        grants.retain(|grant| theirs.contains(&grant.project));
    }
    let entries =
        jobs().flat_map(|job| accounting.bill(job, None, Period::default(), zone).entries(job));
    let mut balances = accounting.balances(grants, entries, now, zone);
    balances.retain(|balance| question.takes_in(&balance.grant, zone));
    balances
}
