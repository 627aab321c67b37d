//! What a job asked for and what it was given.

use jobgauge_model::{Bytes, MemBasis, MemLimit, Request, Resources, Text};

use super::Dialect;
use super::attributes::{Attributes, BadRecord, Field};
use super::layout::{Layout, NODES, SELECT, TASKS, Totals};

const LIST: &str = "Resource_List.";

/// In the order in which they are believed: sites often give every job a default `pmem`.
const MEMORY: [(&str, MemBasis, MemLimit); 4] = [
    ("Resource_List.mem", MemBasis::Job, MemLimit::Resident),
    ("Resource_List.pmem", MemBasis::Cpu, MemLimit::Resident),
    ("Resource_List.vmem", MemBasis::Job, MemLimit::Virtual),
    ("Resource_List.pvmem", MemBasis::Cpu, MemLimit::Virtual),
];

/// The allocation and the request. `given` is empty for a job that has not started.
pub fn request(
    attributes: &Attributes,
    given: Resources,
) -> Result<(Resources, Request), BadRecord> {
    let mut request = Request {
        tasks: attributes.count("Resource_List.mpiprocs")?,
        exclusive: exclusive(attributes),
        interactive: attributes.is_true("interactive"),
        ..Request::default()
    };
    let asked = processors(attributes, &mut request)?;
    let mut allocated = given.or(asked);
    // Torque lists one slot for `ncpus=8`, and leaves the counting to Maui or Moab.
    if attributes.dialect() == Dialect::Torque && allocated.nodes == Some(1) {
        allocated.cpus = allocated.cpus.max(attributes.count("Resource_List.ncpus")?);
    }
    allocated.mem = memory(attributes, asked.mem, allocated.cpus, &mut request)?.or(given.mem);
    allocated.time_limit = attributes.duration("Resource_List.walltime")?.and_then(|t| t.nonzero());
    Ok((allocated, request))
}

/// The nodes, CPUs and GPUs asked for, and the memory that is written beside them.
fn processors(attributes: &Attributes, request: &mut Request) -> Result<Resources, BadRecord> {
    let is_pro = attributes.dialect() == Dialect::Pro;
    let tasks = task_requests(attributes);
    let mut totals = None;
    // PBS Pro turns `nodes` into `select` and keeps both. To Torque, `select` only counts CPUs.
    for (syntax, name, written) in [
        (&TASKS, "L_Request", tasks.as_deref()),
        (&NODES, "Resource_List.nodes", attributes.get("Resource_List.nodes")),
        (
            &SELECT,
            "Resource_List.select",
            attributes.get("Resource_List.select").filter(|_| is_pro),
        ),
    ] {
        let Some(written) = written else { continue };
        let garbled = || BadRecord::value(name, written, "a count with its resources");
        let of_this = Layout { syntax, written }.totals().ok_or_else(garbled)?;
        request.chunks = (*syntax == SELECT).then_some(of_this.units);
        if totals.is_none() {
            keep(request, syntax.name, written);
            request.mem_resource = syntax.mem.filter(|_| of_this.mem.is_some());
            totals = Some(of_this);
        }
    }
    let Totals { units, mut cpus, mut gpus, mem } = totals.unwrap_or_default();
    if is_pro {
        cpus = attributes.count("Resource_List.ncpus")?.or(cpus);
    } else if totals.is_none() {
        cpus = first_count(attributes, &["Resource_List.procs", "Resource_List.ncpus"], request)?;
    } else if units == 1 && attributes.count("Resource_List.ncpus")? > cpus {
        cpus = first_count(attributes, &["Resource_List.ncpus"], request)?;
    }
    if gpus.is_none() {
        let names = ["Resource_List.ngpus", "Resource_List.gpus", "Resource_List.gpu"];
        gpus = first_count(attributes, &names, request)?;
    }
    request.cpus = cpus;
    Ok(Resources { nodes: (units > 0).then_some(units), cpus, gpus, mem, time_limit: None })
}

/// Torque 6's `-L tasks=1:lprocs=4 -L tasks=2` as the groups `1:lprocs=4+2`.
fn task_requests(attributes: &Attributes) -> Option<String> {
    let words = attributes.get("L_Request")?.split_whitespace();
    let groups: Vec<_> = words.filter_map(|word| Some(word.split_once("tasks=")?.1)).collect();
    (!groups.is_empty()).then(|| groups.join("+"))
}

fn first_count(attributes: &Attributes, names: &[&str], request: &mut Request) -> Field<u32> {
    let Some(name) = names.iter().find(|name| attributes.get(name).is_some()) else {
        return Ok(None);
    };
    keep_resource(attributes, name, request);
    attributes.count(name)
}

/// For the whole job. `in_layout` is what its chunks or tasks add up to.
fn memory(
    attributes: &Attributes,
    in_layout: Option<Bytes>,
    cpus: Option<u32>,
    request: &mut Request,
) -> Field<Bytes> {
    if in_layout.is_some() {
        request.mem_basis = Some(MemBasis::Node);
        return Ok(attributes.size("Resource_List.mem")?.max(in_layout).and_then(Bytes::nonzero));
    }
    let mut stated = Vec::new();
    for kind in MEMORY {
        stated.extend(attributes.size(kind.0)?.and_then(Bytes::nonzero).map(|size| (kind, size)));
    }
    // `mem=4` is four bytes, which Torque does not enforce; the job lives on its other limit.
    let meant = stated.iter().find(|(_, size)| *size >= Bytes::MIB).or(stated.first());
    let Some(&((name, basis, limit), size)) = meant else { return Ok(None) };
    keep_resource(attributes, name, request);
    request.mem_resource = name.strip_prefix(LIST);
    (request.mem_basis, request.mem_limit) = (Some(basis), limit);
    Ok(if basis == MemBasis::Cpu { cpus.map(|cpus| size.times(cpus)) } else { Some(size) })
}

fn exclusive(attributes: &Attributes) -> Option<bool> {
    let has = |name, words: &[&str]| {
        let mut parts = attributes.get(name).unwrap_or_default().split([':', '#']);
        parts.any(|part| words.iter().any(|word| part.eq_ignore_ascii_case(word)))
    };
    let alone = has("Resource_List.place", &["excl", "exclhost"])
        || has("Resource_List.nodes", &["excl"])
        || has("Resource_List.naccesspolicy", &["singlejob"])
        || has("L_Request", &["place=node"])
        || attributes.is_true("node_exclusive");
    (alone || has("Resource_List.place", &["shared"])).then_some(alone)
}

fn keep_resource(attributes: &Attributes, name: &str, request: &mut Request) {
    keep(request, name.trim_start_matches(LIST), attributes.get(name).unwrap_or_default());
}

/// Adds to the wording, unless the value could break out of a directive's line.
fn keep(request: &mut Request, name: &str, value: &str) {
    if !value.contains(char::is_control) {
        let wording = request.wording.get_or_insert_with(Text::default);
        wording.extend([if wording.is_empty() { "" } else { "\n" }, name, "=", value]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pbs::testing::asking;

    #[test]
    fn memory_is_for_the_whole_job() {
        for (resources, gib, resource, limit) in [
            ("nodes=2:ppn=4 mem=10gb pmem=2gb", 10u32, "mem", MemLimit::Resident),
            ("nodes=2:ppn=4 pmem=2gb vmem=99gb", 16, "pmem", MemLimit::Resident),
            ("nodes=1:ppn=2 mem=4b pmem=1gb", 2, "pmem", MemLimit::Resident),
            ("nodes=1 mem=1gw", 4, "mem", MemLimit::Resident),
            ("select=1:mem=1gw mem=1gw place=free", 8, "mem", MemLimit::Resident),
            ("procs=3 pvmem=1024mb", 3, "pvmem", MemLimit::Virtual),
            ("select=3:ncpus=2:mem=4gb place=free", 12, "mem", MemLimit::Resident),
        ] {
            let job = asking(resources);
            assert_eq!(job.allocated.mem, Some(Bytes::GIB.times(gib)), "{resources}");
            assert_eq!((job.request.mem_resource, job.request.mem_limit), (Some(resource), limit));
        }
    }

    #[test]
    fn cpus_and_gpus_in_every_wording() {
        for (resources, cpus, gpus) in [
            ("nodes=1:ppn=4:avx ncpus=1", 4, None),
            ("nodes=1 ncpus=8", 8, None),
            ("nodes=2:ppn=4:gpus=1", 8, Some(2)),
            ("nodes=1:ppn=4 gpu=2", 4, Some(2)),
            ("select=40 ncpus=8320 ngpus=0 place=scatter", 8320, Some(0)),
        ] {
            let allocated = asking(resources).allocated;
            assert_eq!((allocated.cpus, allocated.gpus), (Some(cpus), gpus), "{resources}");
        }
    }

    #[test]
    fn whole_nodes_are_known_where_they_were_asked_for() {
        let requests =
            ["place=scatter:excl", "naccesspolicy=SINGLEJOB", "place=shared", "place=free"];
        let exclusive = requests.map(|resources| asking(resources).request.exclusive);
        assert_eq!(exclusive, [Some(true), Some(true), Some(false), None]);
    }
}
