//! Slurm's lists of trackable resources (TRES): `cpu=4,gres/gpu:a100=1,gres/gpu=1,mem=8G`.

use jobgauge_model::{Bytes, Seconds, Text};

use super::field;

/// What a job or step was given, or asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Allocation {
    pub cpus: Option<u32>,
    pub nodes: Option<u32>,
    pub mem: Option<Bytes>,
    pub gpus: Option<Gpus>,
    pub energy_joules: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gpus {
    pub count: u32,
    /// The model, if they are all of one.
    pub model: Option<Text>,
    /// MIG slices, shards or MPS shares.
    pub are_slices: bool,
}

impl Allocation {
    pub fn parse(list: &str) -> Option<Self> {
        let mut allocation = Self::default();
        let (mut gpus, mut untyped) = (Gpus::default(), None);
        for entry in entries(list) {
            match entry? {
                ("cpu", count) => allocation.cpus = Some(field::count(count)?),
                ("node", count) => allocation.nodes = Some(field::count(count)?),
                ("mem", size) => allocation.mem = field::requested_size(size)?.nonzero(),
                ("energy", joules) => allocation.energy_joules = field::joules(joules),
                // It counts the same cards as the typed entries.
                ("gres/gpu", count) => untyped = Some(field::count(count)?),
                (name, count) if name.starts_with("gres/") => gpus.add(name, count)?,
                _ => {}
            }
        }
        gpus.count = untyped.unwrap_or(gpus.count);
        allocation.gpus = (untyped.is_some() || !field::is_cut(list)).then_some(gpus);
        Some(allocation)
    }
}

impl Gpus {
    /// Reads generic resources (GRES): `gpu:2`, `gres/gpu:a100:2(IDX:0-1)`, `gres:gpu=2`, `gpu`.
    pub fn parse_gres(list: &str) -> Option<Self> {
        let mut gpus = Self::default();
        for entry in list.split(',') {
            let entry = entry.split('(').next().unwrap_or(entry);
            let entry = entry.strip_prefix("gres:").unwrap_or(entry);
            match entry.rsplit_once([':', '=']) {
                Some((name, count)) if field::count(count).is_some() => gpus.add(name, count)?,
                _ => gpus.add(entry, "1")?,
            }
        }
        (!field::is_placeholder(list)).then_some(gpus)
    }

    /// Whether there is any GPU, or part of one.
    pub fn any(&self) -> bool {
        self.count > 0 || self.are_slices
    }

    fn add(&mut self, name: &str, count: &str) -> Option<()> {
        let name = name.strip_prefix("gres/").unwrap_or(name);
        match name.split_once(':').unwrap_or((name, "")) {
            // Old releases print the plugin's number in `AllocGRES`.
            ("gpu" | "7696487", model) => {
                self.model = field::words(model).filter(|_| self.count == 0);
                self.count = self.count.saturating_add(field::count(count)?);
                self.are_slices |= is_mig_profile(model);
            }
            ("shard" | "mps", _) => self.are_slices |= count != "0",
            _ => {}
        }
        Some(())
    }
}

/// NVIDIA names them like `3g.20gb`, and sites add to that.
fn is_mig_profile(model: &str) -> bool {
    let has_profile = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b'g', b'.' | b'_', b'0'..=b'9']);
    model.as_bytes().windows(4).any(has_profile) || model.contains("mig")
}

/// What a step's tasks used, from a `TRESUsage` column.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Consumption {
    pub cpu: Option<Seconds>,
    pub mem: Option<Bytes>,
    /// Read or written, depending on the column.
    pub disk: Option<Bytes>,
    pub major_faults: Option<u64>,
    /// Summed over the GPUs.
    pub gpu_percent: Option<u64>,
    pub gpu_mem: Option<Bytes>,
}

impl Consumption {
    pub fn parse(list: &str) -> Option<Self> {
        let mut used = Self::default();
        for entry in entries(list) {
            match entry? {
                ("cpu", time) => used.cpu = field::read("cpu", time, field::duration).ok()?,
                ("mem", size) => used.mem = Some(field::size(size)?),
                ("fs/disk", size) => used.disk = Some(field::size(size)?),
                ("pages", count) => used.major_faults = Some(field::size(count)?.0),
                ("gres/gpuutil", percent) => used.gpu_percent = Some(field::size(percent)?.0),
                ("gres/gpumem", size) => used.gpu_mem = Some(field::size(size)?),
                _ => {}
            }
        }
        Some(used)
    }

    /// The total of `tasks` tasks that used this much on average.
    pub fn times(self, tasks: u32) -> Self {
        let count = |each: u64| each.saturating_mul(tasks.into());
        Self {
            cpu: self.cpu.map(|each| each * f64::from(tasks)),
            mem: self.mem.map(|each| each.times(tasks)),
            disk: self.disk.map(|each| each.times(tasks)),
            major_faults: self.major_faults.map(count),
            gpu_percent: self.gpu_percent.map(count),
            gpu_mem: self.gpu_mem.map(|each| each.times(tasks)),
        }
    }

    /// Fills the gaps in `self` from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            cpu: self.cpu.or(other.cpu),
            mem: self.mem.or(other.mem),
            disk: self.disk.or(other.disk),
            major_faults: self.major_faults.or(other.major_faults),
            gpu_percent: self.gpu_percent.or(other.gpu_percent),
            gpu_mem: self.gpu_mem.or(other.gpu_mem),
        }
    }
}

/// Names with their values, or `None` for an entry that is neither whole nor cut short.
fn entries(list: &str) -> impl Iterator<Item = Option<(&str, &str)>> {
    let mut rest = list;
    // One pass by hand: entries are too short for `split` to pay back its set-up.
    std::iter::from_fn(move || {
        let (bytes, mut end, mut equals) = (rest.as_bytes(), 0, None);
        while let Some(byte) = bytes.get(end).filter(|byte| **byte != b',') {
            equals = if *byte == b'=' { Some(end) } else { equals };
            end += 1;
        }
        let entry = &rest[..end];
        rest = rest.get(end + 1..).unwrap_or_default();
        let is_past_end = bytes.is_empty() || field::is_cut(entry);
        (!is_past_end).then(|| equals.map(|at| (&entry[..at], &entry[at + 1..])))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpus(list: &str) -> Option<(u32, Option<Text>, bool)> {
        Allocation::parse(list).unwrap().gpus.map(|gpus| (gpus.count, gpus.model, gpus.are_slices))
    }

    #[test]
    fn each_card_counts_once() {
        assert_eq!(gpus("gres/gpu:a100=4,gres/gpu=4"), Some((4, Some("a100".into()), false)));
        assert_eq!(gpus("gres/gpu:a100=1,gres/gpu:v100=2"), Some((3, None, false)));
        assert_eq!(gpus("cpu=1,gres/gpumem=0,gres/tmp=100G"), Some((0, None, false)));
    }

    #[test]
    fn slices_are_marked() {
        assert_eq!(gpus("gres/gpu:1g.5gb=2"), Some((2, Some("1g.5gb".into()), true)));
        assert_eq!(gpus("cpu=1,gres/shard=4"), Some((0, None, true)));
    }

    #[test]
    fn a_cut_list_keeps_only_its_whole_entries() {
        let expected = Allocation { cpus: Some(16), ..Allocation::default() };
        assert_eq!(Allocation::parse("cpu=16,mem=12+"), Some(expected));
        assert_eq!(Allocation::parse("cpu=16,mem"), None);
    }

    #[test]
    fn generic_resources_in_every_spelling() {
        for list in ["gpu:2", "gres:gpu:2", "gres/gpu=2", "gpu:a100:2(IDX:0,3)", "gpu,gpu:k80"] {
            assert_eq!(Gpus::parse_gres(list).unwrap().count, 2, "{list}");
        }
        assert_eq!(Gpus::parse_gres("(null)"), None);
    }
}
