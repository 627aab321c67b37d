//! `#PBS` lines as a request, in Torque's wording and in PBS Pro's.

use jobgauge_model::{Bytes, MemBasis, Seconds};

use super::{
    COUNT, Memory, Notation, Request, Stated, as_clock, in_whole_units, named, option, resource,
    task_count,
};
use crate::{Item, Script};

const TIME: Notation<Seconds> = Notation {
    parse: |text| Seconds::parse_clock(text).filter(|_| !text.contains('-')),
    expected: "a time like 12:00:00",
    mend: as_clock,
};
const SIZE: Notation<Bytes> = Notation {
    parse: size,
    expected: "a whole size like 500mb or 4gb",
    mend: |text| Some(in_whole_units(text)?.to_lowercase() + "b"),
};
const TASKS: Notation<u32> =
    Notation { parse: task_count, expected: "a range like 1-100", mend: |_| None };

/// Torque writes these among a node's properties.
const MODES: [&str; 6] =
    ["default", "shared", "exclusive", "exclusive_process", "exclusive_thread", "reseterr"];

pub fn fill(request: &mut Request, script: &Script) {
    let (value, listed) = (|key| option(script, key), |name| resource(script, name));
    request.name = named(value("N"));
    request.project = named(value("A").or(value("P")));
    let queue = value("q").map(|q| q.slice(0..q.text.find('@').unwrap_or(q.text.len())));
    request.partitions.extend(queue.filter(|queue| !queue.text.is_empty()));
    request.time = request.read(listed("walltime"), &TIME).filter(|t| t.value > Seconds::ZERO);
    request.array = request.read(value("J").or(value("t")), &TASKS);
    request.outputs = ["o", "e"].into_iter().filter_map(value).cloned().collect();
    request.work_dir = value("d").cloned();
    request.is_interactive = script.setting("I").is_some();
    request.is_exclusive = script.setting("n").is_some()
        || ["place", "nodes"].into_iter().filter_map(listed).any(|list| list.text.contains("excl"))
        || listed("naccesspolicy")
            .is_some_and(|policy| policy.text.eq_ignore_ascii_case("singlejob"));
    request.may_get_more = request.is_exclusive;

    if let Some(select) = script.resource("select") {
        layout(request, select, ["ncpus", "ngpus"]);
    } else if let Some(nodes) = script.resource("nodes") {
        layout(request, nodes, ["ppn", "gpus"]);
    }
    if request.cpus.is_none() {
        request.cpus = request.read(listed("procs").or(listed("ncpus")), &COUNT);
    }
    if request.gpus.is_none() {
        request.gpus = request.read(listed("ngpus").or(listed("gpus")), &COUNT);
    }
    let kinds = [
        ("mem", MemBasis::Job),
        ("pmem", MemBasis::Cpu),
        ("vmem", MemBasis::Job),
        ("pvmem", MemBasis::Cpu),
    ];
    for (name, basis) in kinds {
        let size = request.read(resource(script, name), &SIZE);
        request.memory = request.memory.take().or_else(|| Memory::new(size?, basis, name));
    }
}

fn layout(request: &mut Request, item: &Item, [cpus, gpus]: [&str; 2]) {
    let chunks = item.chunks();
    let mut mem_in_all = Bytes(0);
    for chunk in &chunks {
        let count = request.read(chunk.count.as_ref(), &COUNT);
        let count = count.unwrap_or(Stated { value: 1, span: chunk.span.clone() });
        let [each_cpus, each_gpus, ranks, threads] = [cpus, gpus, "mpiprocs", "ompthreads"]
            .map(|name| request.read(chunk.get(name), &COUNT));
        add(&mut request.nodes, Some(&count), 1);
        add(&mut request.cpus, each_cpus.as_ref(), count.value);
        add(&mut request.gpus, each_gpus.as_ref(), count.value);
        add(&mut request.tasks, ranks.as_ref(), count.value);
        let share = each_cpus.as_ref().zip(ranks).map(|(cpus, ranks)| cpus.share(ranks.value));
        request.cpus_per_task = share.or(threads).filter(|_| chunks.len() == 1);
        keep_larger(&mut request.cpus_per_node, each_cpus);
        keep_larger(&mut request.gpus_per_node, each_gpus);
        if let Some(size) = request.read(chunk.get("mem"), &SIZE) {
            mem_in_all = mem_in_all + size.value.times(count.value);
            request.memory = match chunks.len() {
                1 => Memory::new(size, MemBasis::Node, "mem"),
                _ => Memory::new(Stated { value: mem_in_all, ..size }, MemBasis::Job, "mem"),
            };
        }
        // Without a count, the first part may be a host's name.
        let parts = chunk.parts.iter().skip(chunk.count.is_none().into());
        let bare = parts.filter(|part| part.value.is_none() && !MODES.contains(&&*part.name.text));
        request.features.extend(bare.map(|part| part.name.clone()));
    }
}

fn add(total: &mut Option<Stated<u32>>, each: Option<&Stated<u32>>, count: u32) {
    if let Some(each) = each {
        let total = total.get_or_insert_with(|| each.times(Some(0)));
        total.value = total.value.saturating_add(each.value.saturating_mul(count));
    }
}

fn keep_larger(kept: &mut Option<Stated<u32>>, new: Option<Stated<u32>>) {
    *kept = kept.take().into_iter().chain(new).max_by_key(|stated| stated.value);
}

/// The submit command is stricter than the records' reader: no fractions, spaces or `GiB`.
fn size(text: &str) -> Option<Bytes> {
    jobgauge_schedulers::pbs_size(text).filter(|_| !text.contains(['.', 'i', ' ']))
}
