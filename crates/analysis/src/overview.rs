//! Sums up many runs: totals, groups, and the changes that would save most.

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use jobgauge_model::{Finding, Overview, Report, Saving, Totals, Waste};

use crate::family::Family;
use crate::group::GroupTally;
use crate::{Analysis, sizing};

const MOST_SAVINGS: usize = 5;

pub fn of(analysis: &Analysis, chosen: &[usize]) -> Overview {
    let mut totals = Tally::default();
    let mut families: HashMap<usize, GroupTally> = HashMap::new();
    let mut candidates: HashMap<(Owner, &'static str), Candidate> = HashMap::new();
    for (position, run) in chosen.iter().copied().enumerate() {
        let (report, family) = (analysis.outline(run), analysis.family(run));
        totals.add(&report);
        if let Some(family) = family {
            families.entry(family).or_default().add(position, &report);
        }
        let owner = family.map_or(Owner::Run(position), Owner::Family);
        // A broken node is nothing that its victim can change.
        for finding in report.verdict.problems().filter(|finding| finding.rule != "node-failure") {
            candidates.entry((owner, finding.rule)).or_default().add(position, finding);
        }
    }
    let job = |position: usize| analysis.job(chosen[position]);
    let mut groups: Vec<_> = families.into_values().filter_map(|group| group.finish(job)).collect();
    groups.sort_unstable_by_key(|group| group.members[0]);

    let mut candidates: Vec<_> = candidates.into_iter().map(|(key, sum)| (key.1, sum)).collect();
    candidates.sort_unstable_by(|(rule_a, a), (rule_b, b)| {
        let by_size = weight(b.waste).total_cmp(&weight(a.waste)).then(b.jobs.cmp(&a.jobs));
        by_size.then((a.example, rule_a).cmp(&(b.example, rule_b)))
    });
    let saving = |(rule, Candidate { jobs, waste, example, .. })| {
        let findings = analysis.report(chosen[example]).verdict.findings;
        let Finding { summary, fix, .. } = findings.into_iter().find(|f| f.rule == rule)?;
        let group = groups.iter().position(|group| group.members.binary_search(&example).is_ok());
        // One member's fix for cores and another's for memory must agree too.
        let is_of_size = fix.request.cpus.is_some() || fix.request.mem.is_some();
        let of_group = group.filter(|_| is_of_size).map(|group| groups[group].request);
        let both = of_group.filter(|changes| changes.nodes.is_none());
        let both = both.and_then(|changes| sizing::shape_with_memory(job(example), changes));
        let request = both.unwrap_or_default().or(fix.request);
        let (advice, edits) = (fix.advice.into(), fix.edits);
        Some(Saving { rule, example, group, jobs, waste, summary, advice, request, edits })
    };
    // The same advice for one program at five sizes would crowd out the other four.
    let mut told = HashSet::new();
    let is_news = |(rule, candidate): &(&'static str, Candidate)| {
        let example = job(candidate.example);
        Family::at_any_size(example).is_none_or(|program| told.insert((*rule, program)))
    };
    let savings =
        candidates.into_iter().filter(is_news).take(MOST_SAVINGS).filter_map(saving).collect();
    Overview { groups, totals: totals.finish(), savings }
}

/// Core-hours, with GPUs and memory at their usual share of a node. Only for ranking.
pub fn weight(waste: Waste) -> f64 {
    let [cores, gpus, gib] = [waste.core_hours, waste.gpu_hours, waste.gib_hours];
    cores.unwrap_or(0.0) + gpus.unwrap_or(0.0) * 16.0 + gib.unwrap_or(0.0) / 4.0
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Family(usize),
    Run(usize),
}

#[derive(Default)]
struct Candidate {
    jobs: u64,
    waste: Waste,
    example: usize,
    example_weight: f64,
}

impl Candidate {
    fn add(&mut self, position: usize, finding: &Finding) {
        if self.jobs == 0 || weight(finding.waste) > self.example_weight {
            (self.example, self.example_weight) = (position, weight(finding.waste));
        }
        self.jobs += 1;
        self.waste = self.waste + finding.waste;
    }
}

#[derive(Default)]
pub struct Tally {
    totals: Totals,
    cpu: WeightedMean,
    mem: WeightedMean,
}

impl Tally {
    pub fn add(&mut self, Report { evidence, verdict }: &Report) {
        let (job, totals) = (&evidence.job, &mut self.totals);
        let sum = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(|a, b| a + b);
        totals.jobs += 1;
        *totals.states.entry(job.state).or_default() += 1;
        for finding in &verdict.findings {
            *totals.findings.entry(finding.rule).or_default() += 1;
        }
        totals.core_hours = sum(totals.core_hours, job.core_hours());
        totals.gpu_hours = sum(totals.gpu_hours, job.gpu_hours());
        totals.waste = totals.waste + verdict.waste;

        self.cpu.add(verdict.efficiency.cpu, job.core_hours());
        self.mem.add(verdict.efficiency.mem, job.gib_hours());
    }

    pub fn finish(self) -> Totals {
        Totals { cpu_efficiency: self.cpu.get(), mem_efficiency: self.mem.get(), ..self.totals }
    }
}

#[derive(Default)]
struct WeightedMean {
    sum: f64,
    weight: f64,
}

impl WeightedMean {
    fn add(&mut self, value: Option<f64>, weight: Option<f64>) {
        if let Some((value, weight)) = value.zip(weight) {
            self.sum += value * weight;
            self.weight += weight;
        }
    }

    fn get(&self) -> Option<f64> {
        (self.weight > 0.0).then(|| self.sum / self.weight)
    }
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{MemBasis, Resources, State};

    use crate::testing::{Run, overview, run, size};

    #[test]
    fn efficiency_is_weighted_and_leaves_out_the_unmeasured() {
        let unmeasured = run().with(|job| job.used.cpu = None);
        let totals =
            overview([run().cpus(30).busy(30.0), run().cpus(10).busy(0.0), unmeasured]).totals;
        assert_eq!((totals.cpu_efficiency, totals.core_hours), (Some(0.75), Some(224.0)));
    }

    #[test]
    fn many_small_wastes_outrank_one_larger() {
        let one = run().named("big").cpus(32).busy(1.0);
        let many = (0..10).map(|task| run().cpus(8).busy(1.0).task(task));
        let savings = overview([one].into_iter().chain(many).collect::<Vec<Run>>()).savings;
        let ranked: Vec<_> =
            savings.iter().map(|s| (s.jobs, s.group, s.waste.core_hours)).collect();
        assert_eq!(ranked, [(10, Some(0), Some(280.0)), (1, None, Some(124.0))]);
    }

    #[test]
    fn the_savings_of_one_group_can_all_be_applied() {
        let per_cpu = run().mem("32G").with(|job| job.request.mem_basis = Some(MemBasis::Cpu));
        let serial = per_cpu.clone().busy(1.0).peak("8G");
        let died = per_cpu.state(State::OutOfMemory).busy(1.0).peak("8G");
        let savings = overview([serial.task(1), died.task(2)]).savings;
        let both = Resources { cpus: Some(2), mem: size("64G"), ..Resources::default() };
        assert_eq!(savings.iter().map(|saving| saving.request).collect::<Vec<_>>(), [both; 2]);
    }
}
