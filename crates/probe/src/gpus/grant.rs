//! The GPUs that a process was given, used or not: its environment and its device cgroup.

use std::fs::{self, OpenOptions};
use std::io::Read;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use jobgauge_model::short_host;

use super::GpuName;
use crate::{Environment, Pid, Root, host_name};

const VISIBLE: [&str; 3] = ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"];
const SLURM: [&str; 2] = ["SLURM_STEP_GPUS", "SLURM_JOB_GPUS"];
/// Torque's file has a line for each GPU of the whole job.
const LONGEST_FILE: u64 = 1 << 20;

/// Places in the list of GPUs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GpuGrant {
    /// What the scheduler says.
    pub allocated: Vec<usize>,
    /// What programs are shown. Users set that too, and a device cgroup renumbers it.
    pub visible: Vec<usize>,
}

impl GpuGrant {
    pub fn of(root: &Root, pid: Pid, gpus: &[&GpuName]) -> Self {
        let environment = Environment::read(root, pid);
        let var = |name: &str| environment.as_ref()?.var(name).filter(|value| !value.is_empty());
        let shown = VISIBLE.into_iter().find_map(var).unwrap_or_default();
        let visible: Vec<_> = shown.split(',').map_while(|word| shown_as(word, gpus)).collect();
        // Schedulers number slices in ways of their own, and a device file is a whole card's.
        if visible.iter().any(|place| gpus[*place].is_slice) && shown.starts_with("MIG-") {
            return Self { allocated: visible.clone(), visible };
        }
        let named = || {
            let list = (SLURM.into_iter().find_map(var).map(str::to_owned))
                .or_else(|| resource_map(environment.as_ref()?))
                .or_else(|| gpu_file(root, var("PBS_GPUFILE")?))?;
            Some(numbered(&list, gpus))
        };
        let allocated = device_cgroup(root, pid, gpus).or_else(named).unwrap_or_default();
        Self { allocated, visible }
    }
}

/// A place among those that can be reached, or enough of a UUID.
fn shown_as(word: &str, gpus: &[&GpuName]) -> Option<usize> {
    match word.trim().parse() {
        Ok(place) => (place < gpus.len()).then_some(place),
        Err(_) => by_uuid(word.trim(), gpus),
    }
}

fn by_uuid(start: &str, gpus: &[&GpuName]) -> Option<usize> {
    let mut matches = places(gpus, |gpu| gpu.uuid.as_ref().is_some_and(|it| it.starts_with(start)));
    matches.pop().filter(|_| matches.is_empty() && start.contains('-'))
}

/// Words such as `2`, `gpu2` or a UUID, with numbers that count over the whole node.
fn numbered(list: &str, gpus: &[&GpuName]) -> Vec<usize> {
    let words: Vec<_> = list.split([',', ' ']).filter(|word| !word.is_empty()).collect();
    // In a device cgroup, NVML shows only the job's GPUs, and counts them from 0.
    if words.len() >= gpus.len() {
        return (0..gpus.len()).collect();
    }
    let place = |word: &&str| match word.trim_start_matches(char::is_alphabetic).parse::<u32>() {
        Ok(index) => gpus.iter().position(|gpu| gpu.index == index && !gpu.is_slice),
        Err(_) => by_uuid(word, gpus),
    };
    words.iter().filter_map(place).collect()
}

/// Grid Engine's grant of a resource that the site names, such as `SGE_HGR_gpu_card=gpu0 gpu1`.
fn resource_map(environment: &Environment) -> Option<String> {
    let is_gpus = |resource: &str| {
        ["gpu", "gpus", "ngpus", "gpu_card", "cuda"].contains(&&*resource.to_ascii_lowercase())
    };
    let mut grants = environment.starting_with("SGE_HGR_");
    grants.find(|(resource, _)| is_gpus(resource)).map(|(_, list)| list.into())
}

/// This node's numbers among lines such as `node01-gpu0`.
fn gpu_file(root: &Root, path: &str) -> Option<String> {
    let text = read_if_public(root, Path::new(path).strip_prefix("/").ok()?)?;
    let lines: Vec<_> = text.lines().filter_map(|line| line.trim().rsplit_once("-gpu")).collect();
    let (here, is_one_node) = (host_name(root), lines.iter().all(|line| line.0 == lines[0].0));
    let is_here = |host| is_one_node || here.as_deref() == Some(short_host(host));
    let numbers: Vec<_> = lines.iter().filter(|line| is_here(line.0)).map(|line| line.1).collect();
    Some(numbers.join(","))
}

/// A user names the path and root may be reading, so it must be a plain file that anyone can read.
fn read_if_public(root: &Root, file: &Path) -> Option<String> {
    let is_public = |part: &Path| {
        fs::symlink_metadata(root.path(part)).is_ok_and(|it| match part == file {
            true => it.is_file() && it.permissions().mode() & 0o004 != 0,
            false => it.is_dir() && it.permissions().mode() & 0o001 != 0,
        })
    };
    file.ancestors().filter(|part| !part.as_os_str().is_empty()).all(is_public).then_some(())?;
    let mut options = OpenOptions::new();
    options.read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let mut text = String::new();
    options.open(root.path(file)).ok()?.take(LONGEST_FILE).read_to_string(&mut text).ok()?;
    Some(text)
}

/// Only version 1 can be read, and only where it lists what is allowed, as under PBS.
fn device_cgroup(root: &Root, pid: Pid, gpus: &[&GpuName]) -> Option<Vec<usize>> {
    let cgroups = root.read(format!("proc/{pid}/cgroup"))?;
    let (_, folder) = cgroups.lines().find_map(|line| line.split_once(":devices:"))?;
    let allowed = root.read(format!("sys/fs/cgroup/devices{folder}/devices.list"))?;
    let is_allowed = |(major, minor): (u32, u32)| allowed.contains(&format!("c {major}:{minor} r"));
    let places = places(gpus, |gpu| gpu.device.is_some_and(is_allowed));
    (!places.is_empty()).then_some(places)
}

fn places(gpus: &[&GpuName], test: impl Fn(&GpuName) -> bool) -> Vec<usize> {
    (0..gpus.len()).filter(|place| test(gpus[*place])).collect()
}

#[cfg(test)]
mod tests {
    use jobgauge_model::text;

    use super::*;
    use crate::testing::tree;

    /// Their device files are numbered the other way round.
    fn cards(count: u32) -> Vec<GpuName> {
        let card = |index| GpuName {
            index,
            uuid: Some(text!("GPU-abc{index}-ffff")),
            device: Some((195, count - 1 - index)),
            is_slice: false,
        };
        (0..count).map(card).collect()
    }

    fn grant_among(gpus: &[GpuName], variables: &str, files: &[(&str, &str)]) -> GpuGrant {
        let environment = variables.replace(';', "\0");
        let (_folder, root) = tree(&[&[("proc/7/environ", &*environment)], files].concat());
        // Whatever the umask is.
        for (name, mode) in [("aux", 0o755), ("aux/7gpu", 0o644), ("aux/private", 0o600)] {
            let _ = fs::set_permissions(root.path(name), fs::Permissions::from_mode(mode));
        }
        GpuGrant::of(&root, Pid(7), &gpus.iter().collect::<Vec<_>>())
    }

    fn allocated(variables: &str, files: &[(&str, &str)]) -> Vec<usize> {
        grant_among(&cards(4), variables, files).allocated
    }

    #[test]
    fn visible_devices_are_places_or_uuids_up_to_the_first_bad_one() {
        for (list, expected) in [
            ("2,0", &[2, 0][..]),
            ("GPU-abc3-ffff,GPU-abc1", &[3, 1]),
            ("1,-1,2", &[1]),
            ("GPU-abc", &[]),
            ("NoDevFiles", &[]),
            ("9", &[]),
            ("", &[]),
        ] {
            let grant = grant_among(&cards(4), &format!("CUDA_VISIBLE_DEVICES={list}"), &[]);
            assert_eq!((&grant.visible[..], grant.allocated.len()), (expected, 0), "{list}");
        }
    }

    #[test]
    fn each_scheduler_counts_over_the_whole_node() {
        assert_eq!(allocated("CUDA_VISIBLE_DEVICES=0,1;SLURM_JOB_GPUS=2,3", &[]), [2, 3]);
        assert_eq!(allocated("SLURM_JOB_GPUS=2,3;SLURM_STEP_GPUS=3", &[]), [3]);
        assert_eq!(allocated("SGE_HGR_m_mem_free=2;SGE_HGR_gpu_card=gpu1 gpu3", &[]), [1, 3]);
        let file = ("aux/7gpu", "n1-gpu0\nn2.example.org-gpu1\nn2.example.org-gpu2\n");
        let host = ("proc/sys/kernel/hostname", "n2\n");
        assert_eq!(allocated("PBS_GPUFILE=/aux/7gpu", &[file, host]), [1, 2]);
    }

    #[test]
    fn a_file_that_not_everyone_may_read_stays_closed() {
        assert_eq!(allocated("PBS_GPUFILE=/aux/private", &[("aux/private", "n1-gpu0\n")]), []);
    }

    #[test]
    fn from_inside_a_device_cgroup_all_that_can_be_seen_are_the_jobs() {
        assert_eq!(grant_among(&cards(2), "SLURM_JOB_GPUS=2,3", &[]).allocated, [0, 1]);
    }

    #[test]
    fn a_device_cgroup_names_device_files() {
        let cgroup = ("proc/7/cgroup", "5:memory:/\n4:devices:/pbs/9\n");
        let list = "sys/fs/cgroup/devices/pbs/9/devices.list";
        let some = "c 195:* m\nc 195:0 rwm\nc 195:255 rwm\n";
        assert_eq!(allocated("", &[cgroup, (list, some)]), [3]);
        assert_eq!(allocated("SLURM_JOB_GPUS=1", &[cgroup, (list, "a *:* rwm\n")]), [1]);
    }

    #[test]
    fn a_slice_is_known_by_its_uuid_alone() {
        let mut gpus = cards(3);
        gpus[2] = GpuName { uuid: Some("MIG-77".into()), is_slice: true, ..gpus[2].clone() };
        let grant = grant_among(&gpus, "SLURM_JOB_GPUS=1;CUDA_VISIBLE_DEVICES=MIG-77", &[]);
        assert_eq!(grant.allocated, [2]);
    }
}
