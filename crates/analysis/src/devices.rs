//! GPU use and energy from a run's series, by the same code for a recording and a monitored job.

use std::collections::BTreeMap;

use jobgauge_model::{
    BlindSpot, Bytes, Describes, Evidence, GpuUsage, Metric, NodeUsage, Scope, Seconds, Series,
    Source, Text, Timeline,
};

use crate::curve::own_timeline;

/// A mean over less of the run says too little about the rest.
const ENOUGH_FOR_A_MEAN: f64 = 0.5;
const OF_GPUS: [Metric; 3] = [Metric::GpuBusy, Metric::GpuMemUsed, Metric::GpuPower];

/// A GPU's host and id.
type Name = (Text, Option<Text>);

pub fn settle(evidence: &mut Evidence) {
    // An archive's figures come from its reader, which knows what the job shared.
    if evidence.timelines.is_empty() || evidence.job.source == Source::ClusterCockpit {
        return;
    }
    let Some(elapsed) = evidence.job.elapsed.and_then(Seconds::nonzero) else { return };
    keep_as_many_gpus_as_allocated(evidence);
    take_gpus(evidence, elapsed);
    // A scheduler's figure can come from the power supply, which misses nothing.
    evidence.job.used.energy_joules = evidence.job.used.energy_joules.or(energy(evidence, elapsed));
}

/// More are measured where nothing says which are the job's. It gets the benefit of the doubt.
fn keep_as_many_gpus_as_allocated(evidence: &mut Evidence) {
    let Some(allocated @ 1..) = evidence.job.allocated.gpus else { return };
    let mut work = BTreeMap::<Name, (f64, usize)>::new();
    for timeline in evidence.timelines.iter().filter(|timeline| is_of_own_gpus(timeline)) {
        for series in &timeline.series {
            // One whose use is not measured may have done all the work.
            let work = work.entry(name(series)).or_insert((f64::INFINITY, 0));
            if timeline.metric == Metric::GpuBusy {
                *work = (series.known().sum(), series.known().count());
            }
        }
    }
    let mut ranked: Vec<_> = work.into_iter().collect();
    ranked.sort_by(|(_, a), (_, b)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
    let kept: BTreeMap<_, _> = ranked.into_iter().take(allocated as usize).collect();
    evidence.timelines.retain_mut(|timeline| {
        if !is_of_own_gpus(timeline) {
            return true;
        }
        timeline.series.retain(|series| kept.contains_key(&name(series)));
        !timeline.series.is_empty()
    });
}

fn take_gpus(evidence: &mut Evidence, elapsed: Seconds) {
    let peak = |series: &Series| Some((name(series), Bytes(series.peak()? as u64)));
    let memory: BTreeMap<_, _> =
        each_gpu(evidence, Metric::GpuMemUsed).filter_map(|(_, series)| peak(series)).collect();
    let (mut by_host, mut shares) = (BTreeMap::<Text, Vec<GpuUsage>>::new(), Vec::new());
    for (step, series) in each_gpu(evidence, Metric::GpuBusy) {
        let Some(busy) = mean_over_run(series, step, elapsed) else { continue };
        let (id, busy) = (series.id.clone().unwrap_or_default(), busy.clamp(0.0, 1.0));
        let gpu = GpuUsage { id, busy: Some(busy), mem_peak: memory.get(&name(series)).copied() };
        by_host.entry(series.host.clone()).or_default().push(gpu);
        shares.push(busy);
    }

    let job = &mut evidence.job;
    let are_all = |measured: usize| match job.allocated.gpus {
        Some(allocated) => allocated as usize == measured,
        // `run` records no GPU that the command neither used nor was given.
        None => job.source == Source::Recording,
    };
    if !shares.is_empty() && are_all(shares.len()) {
        job.used.gpu_busy = Some(shares.iter().sum::<f64>() / shares.len() as f64);
    }
    if are_all(memory.len()) {
        let total = memory.into_values().reduce(|sum, peak| sum + peak);
        job.used.gpu_mem_peak = total.or(job.used.gpu_mem_peak);
    }
    for node in &mut job.used.nodes {
        if let Some(gpus) = by_host.remove(&node.host) {
            node.gpus = gpus;
        }
    }
    let node = |(host, gpus)| NodeUsage { host, gpus, ..NodeUsage::default() };
    job.used.nodes.extend(by_host.into_iter().map(node));
}

/// Of its processors and of its GPUs, each only where all of them were measured.
fn energy(evidence: &Evidence, elapsed: Seconds) -> Option<f64> {
    let job = &evidence.job;
    let is_hidden = matches!(job.used.blind_spot, Some(BlindSpot::Launcher(_)));
    let nodes = own_timeline(evidence, &Metric::Power).filter(|_| !is_hidden);
    let processors = nodes.and_then(|Timeline { series, step, .. }| {
        let each = series.iter().map(|node| mean_over_run(node, *step, elapsed));
        let are_all = series.len() >= job.allocated.nodes.unwrap_or(1) as usize;
        Some(each.sum::<Option<f64>>().filter(|_| are_all)? * elapsed.0)
    });
    // One that is known only by its use counts from then on.
    let each = each_gpu(evidence, Metric::GpuPower)
        .filter_map(|(step, gpu)| Some(gpu.mean()? * covered(gpu, step).min(elapsed).0));
    let each: Vec<_> = each.collect();
    let are_all = each.len() >= job.allocated.gpus.unwrap_or(0).max(1) as usize;
    let gpus = are_all.then(|| each.iter().sum::<f64>());
    processors.into_iter().chain(gpus).reduce(|a, b| a + b).filter(|joules| *joules > 0.0)
}

fn each_gpu(evidence: &Evidence, metric: Metric) -> impl Iterator<Item = (Seconds, &Series)> {
    let timeline = evidence.timeline(&metric, Scope::Accelerator).filter(|it| is_of_own_gpus(it));
    timeline.into_iter().flat_map(|line| line.series.iter().map(|series| (line.step, series)))
}

fn is_of_own_gpus(timeline: &Timeline) -> bool {
    (timeline.scope, timeline.describes) == (Scope::Accelerator, Describes::Job)
        && OF_GPUS.contains(&timeline.metric)
}

fn name(series: &Series) -> Name {
    (series.host.clone(), series.id.clone())
}

fn mean_over_run(series: &Series, step: Seconds, elapsed: Seconds) -> Option<f64> {
    series.mean().filter(|_| covered(series, step) / elapsed >= ENOUGH_FOR_A_MEAN)
}

/// The samples fall inside the run, which leaves it up to a step at each end.
fn covered(series: &Series, step: Seconds) -> Seconds {
    step * (series.known().count() + 1) as f64
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Usage;

    use super::*;
    use crate::testing::{Run, phases, run};

    fn with_gpus(run: Run, metric: Metric, levels: &[f32]) -> Run {
        let each: Vec<_> = levels.iter().map(|level| vec![*level; 10]).collect();
        run.shaped_by(Scope::Accelerator, metric, &each)
    }

    fn used(mut run: Run) -> Usage {
        settle(&mut run.evidence);
        run.evidence.job.used
    }

    #[test]
    fn use_is_averaged_and_memory_and_energy_add_up() {
        let run = run().ran("100s").gpus(2).shaped(Metric::Power, &[vec![50.0; 10]]);
        let run = with_gpus(run, Metric::GpuBusy, &[1.0, 0.5]);
        let run = with_gpus(run, Metric::GpuMemUsed, &[3.0, 4.0]);
        let used = used(with_gpus(run, Metric::GpuPower, &[300.0, 200.0]));
        assert_eq!(
            (used.gpu_busy, used.gpu_mem_peak, used.energy_joules),
            (Some(0.75), Some(Bytes(7)), Some(55_000.0))
        );
    }

    #[test]
    fn of_more_gpus_than_it_was_given_the_busiest_are_its_own() {
        let run = with_gpus(run().ran("100s").gpus(1), Metric::GpuBusy, &[0.0, 1.0, 0.0]);
        let run = with_gpus(run, Metric::GpuPower, &[60.0, 300.0, 60.0]);
        assert!(run.rules().iter().all(|rule| *rule == "time-overrequest"));
        let used = used(run);
        assert_eq!((used.gpu_busy, used.energy_joules), (Some(1.0), Some(30_000.0)));
    }

    #[test]
    fn an_idle_gpu_is_not_taken_for_a_slice_whose_use_is_unknown() {
        let run = with_gpus(run().gpus(1), Metric::GpuBusy, &[0.0]);
        assert_eq!(used(with_gpus(run, Metric::GpuMemUsed, &[0.0, 9.0])).gpu_busy, None);
    }

    #[test]
    fn part_of_the_nodes_or_of_the_time_is_no_total() {
        let one_of_two = run().nodes(2).shaped(Metric::Power, &[vec![50.0; 10]]);
        let briefly = run().shaped(Metric::Power, &[phases(&[(2, 50.0), (8, f32::NAN)])]);
        assert_eq!([one_of_two, briefly].map(|run| used(run).energy_joules), [None; 2]);
    }
}
