//! On trees that are built as the kernel's drivers lay them out.

use super::Quantity::*;
use super::*;
use crate::testing::tree;

type Files = &'static [(&'static str, &'static str)];

const X86: Files = &[
    ("type", "4\n"),
    ("format/event", "config:0-7\n"),
    ("format/umask", "config:8-15\n"),
    ("events/cpu-cycles", "event=0x3c\n"),
    ("events/instructions", "event=0xc0\n"),
];
const ARM: Files = &[
    ("type", "8\n"),
    ("cpus", "0-47\n"),
    ("format/event", "config:0-15\n"),
    ("events/cpu_cycles", "event=0x0011\n"),
    ("events/inst_retired", "event=0x0008\n"),
];
const IMC: Files = &[
    ("type", "13\n"),
    ("cpumask", "0,36\n"),
    ("format/event", "config:0-7\n"),
    ("format/umask", "config:8-15\n"),
    ("events/cas_count_read", "event=0x04,umask=0x0f\n"),
    ("events/cas_count_write", "event=0x04,umask=0x30\n"),
];
const FABRIC: Files = &[
    ("type", "11\n"),
    ("cpumask", "0\n"),
    ("format/event", "config:0-7,32-35,59-60\n"),
    ("format/umask", "config:8-15\n"),
];
const UMC: Files = &[("type", "20\n"), ("cpumask", "96\n"), ("format/event", "config:0-7\n")];
const SOFTWARE: Files = &[("type", "1\n")];

fn x86(vendor: &str, family: u32, model: u32) -> String {
    format!("vendor_id\t: {vendor}\ncpu family\t: {family}\nmodel name\t: X\nmodel\t\t: {model}\n")
}

fn arm(implementer: &str, part: &str) -> String {
    format!("processor\t: 0\nCPU implementer\t: {implementer}\nCPU part\t: {part}\n")
}

fn on<T>(cpuinfo: &str, pmus: &[(&str, Files)], find: fn(&Root) -> T) -> T {
    let mut files = vec![("proc/cpuinfo".to_owned(), cpuinfo)];
    for (pmu, own) in pmus {
        let path = |name| format!("sys/bus/event_source/devices/{pmu}/{name}");
        files.extend(own.iter().map(|(name, text)| (path(name), *text)));
    }
    let files: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), *text)).collect();
    let (_folder, root) = tree(&files);
    find(&root)
}

/// Beyond cycles and instructions.
fn special(cpuinfo: &str, pmu: (&str, Files)) -> Vec<(Quantity, u64, f64)> {
    let events = on(cpuinfo, &[pmu, ("software", SOFTWARE)], core_events).unwrap();
    assert_eq!([events[0].quantity, events[1].quantity], [Cycles, Instructions]);
    events[2..].iter().map(|event| (event.quantity, event.code.config[0], event.weight)).collect()
}

fn controllers(cpuinfo: &str, pmus: &[(&str, Files)]) -> Result<Vec<(u32, Vec<u64>)>, Obstacle> {
    let configs = |events: Vec<Event>| events.iter().map(|event| event.code.config[0]).collect();
    let found = on(cpuinfo, pmus, memory_events)?;
    Ok(found.into_iter().map(|(cpu, events)| (cpu, configs(events))).collect())
}

#[test]
fn intel_weighs_each_width_and_haswell_has_no_flops() {
    let intel = |model| special(&x86("GenuineIntel", 6, model), ("cpu", X86));
    let expected = [
        (ScalarFlops, 0x03c7, 1.0),
        (VectorFlops, 0x04c7, 2.0),
        (VectorFlops, 0x18c7, 4.0),
        (VectorFlops, 0x60c7, 8.0),
        (VectorFlops, 0x80c7, 16.0),
    ];
    assert_eq!(intel(143), expected);
    assert_eq!(intel(79).last(), Some(&(VectorFlops, 0x20c7, 8.0)));
    assert_eq!(intel(63), []);
}

#[test]
fn zen_3_and_4_share_a_family() {
    let amd = |family, model| special(&x86("AuthenticAMD", family, model), ("cpu", X86));
    assert_eq!(amd(25, 1), [(Flops, 0xff03, 1.0)]);
    assert_eq!(amd(25, 17)[0], (Flops, 0x1f03, 1.0));
    assert_eq!(amd(26, 2)[3], (VectorFlops, 0xaf03, 1.0));
}

#[test]
fn arm_scales_by_the_length_of_its_vectors() {
    let of = |implementer, part| special(&arm(implementer, part), ("armv8_pmuv3_0", ARM));
    assert_eq!(of("0x41", "0xd4f")[1], (Flops, 0x80c0, 1.0));
    assert_eq!(of("0x41", "0xd40")[1], (Flops, 0x80c0, 2.0));
    assert_eq!(of("0x46", "0x001")[5], (Bytes, 0x326, -256.0));
    assert_eq!(of("0x41", "0xd0c"), []);
}

#[test]
fn a_virtual_machine_has_none_and_two_kinds_of_core_are_not_read() {
    let intel = x86("GenuineIntel", 6, 151);
    assert_eq!(on(&intel, &[("software", SOFTWARE)], core_events), Err(Obstacle::Absent));
    assert_eq!(controllers(&intel, &[("software", SOFTWARE)]), Err(Obstacle::Absent));
    let hybrid = [("cpu_core", ARM), ("cpu_atom", ARM)];
    assert_eq!(on(&intel, &hybrid, core_events), Err(Obstacle::Unsupported));
}

#[test]
fn each_memory_controller_is_read_once_on_each_socket() {
    let pmus = [("uncore_imc_0", IMC), ("uncore_imc_11", IMC), ("uncore_imc_free_running_0", UMC)];
    let both = [0, 36].map(|cpu| (cpu, vec![0x0f04, 0x3004]));
    assert_eq!(controllers("", &pmus), Ok([both.clone(), both].concat()));
}

#[test]
fn the_data_fabric_is_asked_only_where_its_events_mean_memory() {
    let [zen_2, zen_4] = [(23, 49), (25, 17)].map(|(family, id)| x86("AuthenticAMD", family, id));
    let channels = controllers(&zen_2, &[("amd_df", FABRIC)]).unwrap().remove(0).1;
    assert_eq!((channels.len(), channels[0], channels[7]), (8, 0x3807, 0x1_0000_38c7));
    assert_eq!(controllers(&zen_4, &[("amd_df", FABRIC)]), Err(Obstacle::Absent));
    let newer = [("amd_df", FABRIC), ("amd_umc_12", UMC)];
    assert_eq!(controllers(&zen_4, &newer), Ok(vec![(96, vec![0x0a])]));
}
