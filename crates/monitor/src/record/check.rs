//! An update may come over the network, so nothing in it is taken on trust.

use jobgauge_model::{Job, Seconds, Update, short_host};
use jobgauge_schedulers::MOST_SCRIPT_BYTES;
use jobgauge_site::FollowConfig;

use crate::{Error, Result};

const MOST_NAME_BYTES: usize = 255;
/// A row of waiting array tasks lists them in its id. PostgreSQL's indexes take little more.
const MOST_ID_BYTES: usize = 2048;
const MOST_PROBLEM_CHARACTERS: usize = 1000;
const MOST_NODES: usize = 200_000;
/// A century, in seconds.
const LONGEST_SPAN: f64 = 3.2e9;

/// Refuses an update that is wrong as a whole. A bad job, node or script costs only itself, since
/// its sender could never get past it.
pub fn clean(update: &mut Update) -> Result<()> {
    cluster_name(&update.cluster)?;
    if update.at.as_second() <= 0 {
        return Err(Error::Refused("at: the time of the poll is missing".into()));
    }
    if update.cursor > Some(update.at) {
        return Err(Error::Refused("cursor: it lies after the time of the poll".into()));
    }
    if update.nodes.as_ref().is_some_and(|nodes| nodes.len() > MOST_NODES) {
        return Err(Error::Refused(format!("nodes: a cluster may have {MOST_NODES} at most")));
    }

    let mut first_fault = None;
    update.jobs.retain_mut(|job| {
        job.cluster = Some(update.cluster.clone());
        job.scheduler = job.scheduler.or(update.scheduler);
        let Some(fault) = fault_of(job) else { return true };
        first_fault.get_or_insert_with(|| {
            format!("job {:?} was left out: {fault}", shortened(&job.id, 40))
        });
        false
    });
    let problem = update.problem.take().or(first_fault);
    update.problem = problem.map(|problem| shortened(&problem, MOST_PROBLEM_CHARACTERS).into());
    update
        .scripts
        .retain(|id, script| is_name(id, MOST_ID_BYTES) && script.len() <= MOST_SCRIPT_BYTES);
    if let Some(nodes) = &mut update.nodes {
        nodes.retain_mut(|node| {
            node.host = short_host(&node.host).into();
            node.load = node.load.filter(|load| load.is_finite() && *load >= 0.0);
            is_name(&node.host, MOST_NAME_BYTES)
        });
        nodes.sort_by(|a, b| a.host.cmp(&b.host));
        nodes.dedup_by(|a, b| a.host == b.host);
    }
    Ok(())
}

pub fn cluster_name(name: &str) -> Result<()> {
    let refusal = |rule| Error::Refused(format!("cluster {:?}: {rule}", shortened(name, 40)));
    FollowConfig::checked_cluster(name).map(drop).map_err(refusal)
}

pub fn fault_of(job: &Job) -> Option<&'static str> {
    let is_span = |span: &Seconds| (0.0..LONGEST_SPAN).contains(&span.0);
    if !is_name(&job.id, MOST_ID_BYTES) {
        Some("its id is empty, too long, or holds a slash or a control character")
    } else if [&job.user, &job.project, &job.partition]
        .into_iter()
        .flatten()
        .any(|it| it.len() > MOST_NAME_BYTES)
    {
        Some("its user, project or partition has a name of over 255 bytes")
    } else if ![job.elapsed, job.suspended].iter().flatten().all(is_span) {
        Some("its run time is negative or over a century")
    } else {
        None
    }
}

/// Fit for a key and for one segment of a URL's path.
fn is_name(text: &str, most_bytes: usize) -> bool {
    (1..=most_bytes).contains(&text.len())
        && !text.contains(|c: char| c == '/' || c.is_control())
        && !matches!(text, "." | "..")
}

fn shortened(text: &str, characters: usize) -> &str {
    text.char_indices().nth(characters).map_or(text, |(end, _)| &text[..end])
}
