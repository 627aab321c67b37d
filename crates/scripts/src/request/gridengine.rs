//! `#$` lines as a request. Memory is per slot.

use jobgauge_model::{Bytes, MemBasis, Seconds};

use super::{
    Memory, Notation, Request, Stated, as_clock, figure, in_whole_units, named, option, resource,
    task_count, whole,
};
use crate::Script;

const TIME: Notation<Seconds> =
    Notation { parse: time, expected: "seconds, or a time like 12:00:00", mend: as_clock };
const SIZE: Notation<Bytes> =
    Notation { parse: size, expected: "a size like 500M or 4G", mend: in_whole_units };
const SLOTS: Notation<u32> =
    Notation { parse: slots, expected: "a count like 8, or a range like 4-16", mend: |_| None };
const TASKS: Notation<u32> = Notation {
    parse: |text| task_count(text).filter(|_| !text.contains('%') && slots(text) != Some(0)),
    expected: "a range like 1-100, which starts at 1 or more",
    mend: |_| None,
};

/// The limits first, and then those that only pick a node.
pub(crate) const MEMORY: [&str; 8] = [
    "h_vmem",
    "m_mem_free",
    "h_rss",
    "h_data",
    "s_vmem",
    "mem_per_core",
    "mem_free",
    "virtual_free",
];
const GPUS: [&str; 5] = ["gpu", "gpus", "ngpus", "gpu_card", "cuda"];

pub fn fill(request: &mut Request, script: &Script) {
    let (value, listed) = (|key| option(script, key), |name| resource(script, name));
    request.name = named(value("N"));
    request.project = named(value("P"));
    let queues = script.settings().into_iter().filter(|setting| setting.key == "q");
    for queue in queues.filter_map(|q| q.value.as_ref()).flat_map(|list| list.split(&[','])) {
        request.partitions.push(queue.slice(0..queue.text.find('@').unwrap_or(queue.text.len())));
    }
    let [hard, soft] = ["h_rt", "s_rt"].map(|name| request.read(listed(name), &TIME));
    request.time = hard.or(soft).filter(|time| time.value > Seconds::ZERO);
    request.array = request.read(value("t"), &TASKS);
    request.outputs = ["o", "e"].into_iter().filter_map(value).cloned().collect();
    request.work_dir = value("wd").cloned();
    request.is_interactive = value("now").is_some_and(|now| now.text.starts_with('y'));

    let slots = script.setting("pe").and_then(|setting| setting.second.as_ref());
    request.parallel_env = named(value("pe"));
    request.cpus = request.read(slots, &SLOTS);
    request.may_get_more = slots.is_some_and(|slots| slots.text.contains(['-', ',']))
        || ["exclusive", "excl"].iter().any(|name| script.resource(name).is_some());
    for name in MEMORY {
        let size = request.read(resource(script, name), &SIZE);
        request.memory = request.memory.take().or_else(|| Memory::new(size?, MemBasis::Cpu, name));
    }
    request.read(listed("mem_total"), &SIZE);
    request.gpus = GPUS.into_iter().find_map(|name| {
        let word = resource(script, name)?;
        let count =
            word.text.parse().ok().filter(|count: &f64| count.is_finite() && *count > 0.0)?;
        // Each site defines its own. Under the name `gpus` it counts per slot, as in `gpus=0.25`.
        let is_per_slot = name == "gpus" || count.fract() > 0.0;
        let slots = figure(&request.cpus).filter(|_| is_per_slot).unwrap_or(1);
        let value = ((count * f64::from(slots)).round() as u32).max(1);
        Some(Stated { value, span: word.span.clone() })
    });
}

/// Seconds, or three parts of which any may be empty. No limit reads as zero.
fn time(text: &str) -> Option<Seconds> {
    if text.eq_ignore_ascii_case("infinity") {
        return Some(Seconds::ZERO);
    }
    let parts: Vec<_> =
        text.split(':').map(|part| if part.is_empty() { "0" } else { part }).collect();
    let is_clock = matches!(parts.len(), 1 | 3) && !text.contains('-') && !text.is_empty();
    Seconds::parse_clock(&parts.join(":")).filter(|_| is_clock)
}

/// Stricter than for a record: the unit is one letter. No limit reads as zero.
pub(crate) fn size(text: &str) -> Option<Bytes> {
    if text.eq_ignore_ascii_case("infinity") {
        return Some(Bytes(0));
    }
    let number = text.strip_suffix(|unit| "kmgtKMGT".contains(unit)).unwrap_or(text);
    jobgauge_schedulers::grid_engine_size(text).filter(|_| !number.ends_with(char::is_alphabetic))
}

/// The fewest of `4`, `4-16`, `4-` or `-16`.
fn slots(text: &str) -> Option<u32> {
    let is_range = text.bytes().all(|byte| byte.is_ascii_digit() || b"-,:".contains(&byte));
    let first = text.split(['-', ',']).next().filter(|_| is_range && !text.is_empty())?;
    if first.is_empty() { Some(1) } else { whole(first) }
}
