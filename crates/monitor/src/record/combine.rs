//! Two records of one run as one.

use jiff::Timestamp;
use jobgauge_model::{Job, Seconds, Source, State};
use jobgauge_site::{fill_gaps, fullness};

use super::identity::has_ended;

/// A running job's usage is saved again once it has run this much longer.
const GROWTH: f64 = 1.01;

/// The newer record stands, unless the older one knows more of the run's end.
pub fn combine(older: Job, newer: Job) -> Job {
    let rank = |job: &Job| {
        let is_known = job.state != State::Unknown;
        has_ended(job).then(|| (is_known, job.source != Source::Queue, fullness(job)))
    };
    let (mut kept, mut other) =
        if rank(&older) > rank(&newer) { (older, newer) } else { (newer, older) };
    if !has_ended(&other) {
        // A presumed end must not fill the gaps of a run that goes on.
        other.state = State::Running;
    }
    add_what_the_queue_knew(&mut kept, &other);
    if other.allocated.mem.is_none() {
        // `fill_gaps` takes the other's request where ours has no memory, and this one has none either.
        other.request = kept.request.clone();
    }
    fill_gaps(&mut kept, other);
    kept
}

/// Accounting leaves out much of how a job was asked for, and of where it ran.
fn add_what_the_queue_knew(job: &mut Job, other: &Job) {
    let (request, stated) = (&mut job.request, &other.request);
    request.cpus = request.cpus.or(stated.cpus);
    request.tasks = request.tasks.or(stated.tasks);
    request.mem_basis = request.mem_basis.or(stated.mem_basis);
    request.time_resource = request.time_resource.or(stated.time_resource);
    request.exclusive = request.exclusive.or(stated.exclusive);
    request.interactive |= stated.interactive;
    request.attached |= stated.attached;
    job.raw_id = job.raw_id.or(other.raw_id);
    for (own, its) in [
        (&mut request.wording, &stated.wording),
        (&mut request.gpu_type, &stated.gpu_type),
        (&mut request.gpu_resource, &stated.gpu_resource),
        (&mut job.group, &other.group),
        (&mut job.comment, &other.comment),
    ] {
        *own = own.take().or_else(|| its.clone());
    }
    if let Some((files, more)) = job.files.as_mut().zip(other.files.as_ref()) {
        files.stdout = files.stdout.take().or_else(|| more.stdout.clone());
        files.stderr = files.stderr.take().or_else(|| more.stderr.clone());
    }
    if job.state.is_active() {
        job.suspended = job.suspended.or(other.suspended);
        return;
    }
    job.allocated.gpus = job.allocated.gpus.max(other.allocated.gpus);
    job.ending.step_signal = job.ending.step_signal.or(other.ending.step_signal);
    // Only Grid Engine's queue says which file or folder kept a job from starting.
    let length = |job: &Job| job.ending.remark.as_deref().map(str::len);
    if job.start.is_none() && other.state == job.state && length(other) > length(job) {
        job.ending.remark = other.ending.remark.clone();
    }
    // Grid Engine's accounting names only the hosts on which something was started.
    let count = |job: &Job| job.hosts.as_ref().map(|hosts| hosts.count());
    if count(other) > count(job) {
        (job.hosts, job.allocated.nodes) = (other.hosts.clone(), count(other));
    }
}

/// For a scheduler that does not say: how much of the time since its start it has not counted.
pub fn uncounted_time(job: &Job, at: Timestamp) -> Option<Seconds> {
    Seconds::between(job.start?, at)?.saturating_sub(job.elapsed?).nonzero()
}

/// That a job has run a little longer is no news, or each poll would save every running job.
pub fn is_news(stored: &Job, record: &Job) -> bool {
    if !record.state.is_active() {
        return stored != record;
    }
    let has_grown = stored.elapsed.zip(record.elapsed).is_none_or(|(was, is)| is >= was * GROWTH);
    let used = if has_grown { &record.used } else { &stored.used };
    *stored != Job { elapsed: stored.elapsed, used: used.clone(), ..record.clone() }
}
