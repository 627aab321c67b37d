//! What a job asked for with `-l`. Memory and CPU time are per slot.

use jobgauge_model::{Bytes, Job, MemBasis, MemLimit, Seconds, Text};

use super::fields::{BadRecord, Fields, Parsed};

/// Of these, the lowest is the one that a job runs into.
const HARD_MEMORY: [(&str, MemLimit); 4] = [
    ("h_vmem", MemLimit::Virtual),
    ("m_mem_free", MemLimit::Resident),
    ("h_rss", MemLimit::Resident),
    ("h_data", MemLimit::Virtual),
];
const OTHER_MEMORY: [(&str, MemLimit); 3] = [
    ("s_vmem", MemLimit::Virtual),
    ("mem_free", MemLimit::Advisory),
    ("virtual_free", MemLimit::Advisory),
];
pub const GPUS: [&str; 5] = ["gpu", GPUS_PER_SLOT, "ngpus", "gpu_card", "cuda"];
/// Each site defines its GPU resource. Under this name it counts per slot, as in `gpus=0.25`.
pub const GPUS_PER_SLOT: &str = "gpus";

#[derive(Debug, Default)]
pub struct Requests<'a> {
    hard: Fields<'a>,
    /// What is not listed was not requested.
    complete: bool,
    immediate: bool,
}

impl<'a> Requests<'a> {
    pub fn of(record: &'a Fields) -> Self {
        let value = |name| record.text(name).unwrap_or_default();
        let mut requests = Self { complete: true, ..Self::default() };
        let command = record.text("submit_cmd").or(record.text("submit_cmd_line"));
        if record.has("category") {
            requests.add_options(value("category"));
            if record.text("category").is_none() {
                requests.add_options(command.unwrap_or_default());
                requests.complete = requests.hard.is_empty();
            }
        } else if record.has("hard_resources") {
            requests.add_list(value("hard_resources"));
        } else {
            // Univa and Cluster Scheduler show the command line, but not the script's directives.
            requests.add_options(command.unwrap_or_default());
            requests.complete = false;
        }
        requests
    }

    /// The job must have its slots already.
    pub fn fill(&self, job: &mut Job) -> Result<(), BadRecord> {
        let (allocated, request) = (&mut job.allocated, &mut job.request);
        request.interactive = self.immediate;
        request.gpu_type = self.hard.text("gpu_type").map(Text::from);
        let exclusive = ["exclusive", "excl"].iter().find_map(|name| self.hard.text(name));
        request.exclusive = exclusive.map(|flag| flag == "1" || flag.eq_ignore_ascii_case("true"));

        for name in ["h_rt", "s_rt"] {
            if let (None, Some(limit)) = (allocated.time_limit, self.time(name)?) {
                (allocated.time_limit, request.time_resource) = (Some(limit), Some(name));
            }
        }
        if let Some((per_slot, name, limit)) = self.memory()? {
            allocated.mem = allocated.cpus.map(|slots| per_slot.times(slots));
            (request.mem_basis, request.mem_resource) = (Some(MemBasis::Cpu), Some(name));
            request.mem_limit = limit;
        }
        let named = || GPUS.into_iter().filter_map(|name| Some((name, self.hard.text(name)?)));
        // A value that is no number, such as `gpu=true`, picks a node and leaves the count open.
        match named().find_map(|(name, value)| Some((name, decimal(value).filter(|n| *n > 0.0)?))) {
            Some((name, count)) => {
                allocated.gpus = gpus(name, count, allocated.cpus);
                request.gpu_resource = Some(name.into());
            }
            None if self.complete && named().all(|(_, value)| decimal(value).is_some()) => {
                allocated.gpus = Some(0);
            }
            None => {}
        }
        Ok(())
    }

    pub fn cpu_limit(&self) -> Parsed<Seconds> {
        Ok(self.time("s_cpu")?.or(self.time("h_cpu")?))
    }

    /// Takes the hard, job-wide `-l` lists out of `qsub`'s options.
    fn add_options(&mut self, options: &'a str) {
        let (mut words, mut hard, mut global) = (options.split_whitespace(), true, true);
        while let Some(word) = words.next() {
            match word {
                "-hard" | "-soft" => hard = word == "-hard",
                "-scope" => global = words.next() == Some("global"),
                "-I" => self.immediate = words.next() == Some("y"),
                "-l" if hard && global => self.add_list(words.next().unwrap_or_default()),
                _ => {}
            }
        }
    }

    fn add_list(&mut self, list: &'a str) {
        for item in list.trim_matches(['\'', '"']).split(',') {
            let (name, value) = item.split_once('=').unwrap_or((item, "true"));
            if !value.eq_ignore_ascii_case("infinity") {
                self.hard.add(name.trim(), value);
            }
        }
    }

    /// Seconds, or `H:M:S` where any part may be left empty.
    fn time(&self, name: &str) -> Parsed<Seconds> {
        let time = self.hard.parse(name, "a time span", |value| {
            let parts = value.split(':').map(|part| if part.is_empty() { "0" } else { part });
            Seconds::parse_clock(&parts.collect::<Vec<_>>().join(":"))
        })?;
        Ok(time.and_then(Seconds::nonzero))
    }

    fn memory(&self) -> Parsed<(Bytes, &'static str, MemLimit)> {
        let requested = |resources: &[(&'static str, MemLimit)]| {
            let sizes = resources.iter().map(|&(name, limit)| {
                let size = self.hard.parse(name, "a size", size)?.and_then(Bytes::nonzero);
                Ok(size.map(|size| (size, name, limit)))
            });
            sizes.filter_map(Result::transpose).collect::<Result<Vec<_>, BadRecord>>()
        };
        let lowest = requested(&HARD_MEMORY)?.into_iter().min_by_key(|(size, ..)| *size);
        Ok(lowest.or(requested(&OTHER_MEMORY)?.first().copied()))
    }
}

/// Rounded down, so that the slots never add up to one GPU more.
pub fn gpus_of_a_slot(gpus: u32, slots: u32) -> f64 {
    (f64::from(gpus) * 1e4 / f64::from(slots.max(1))).floor() / 1e4
}

fn gpus(resource: &str, count: f64, slots: Option<u32>) -> Option<u32> {
    let per_slot = resource == GPUS_PER_SLOT || count.fract() > 0.0;
    let total = if per_slot { count * f64::from(slots?) } else { count };
    Some((total.round() as u32).max(1))
}

/// `M` is 2^20, but `m` is 10^6.
pub fn size(text: &str) -> Option<Bytes> {
    let Some(power) = text.chars().last().and_then(|unit| "kmgt".find(unit)) else {
        return Bytes::parse(text, Bytes::BYTE);
    };
    let number = text.strip_suffix(char::is_alphabetic).filter(|n| decimal(n).is_some())?;
    Bytes::parse(number, Bytes(1000u64.pow(power as u32 + 1)))
}

fn decimal(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn requested(field: &str, value: &str) -> Result<Job, BadRecord> {
        let mut job = Job::default();
        job.allocated.cpus = Some(4);
        Requests::of(&[(field, value)].into_iter().collect()).fill(&mut job).map(|()| job)
    }

    fn category(options: &str) -> Job {
        requested("category", options).unwrap()
    }

    #[test]
    fn memory_is_per_slot_and_lower_case_is_decimal() {
        for (list, bytes, resource) in [
            ("h_vmem=250M", 1000 << 20, "h_vmem"),
            ("h_vmem=250m", 1_000_000_000, "h_vmem"),
            ("mem_free=1G,h_vmem=2G", 8 << 30, "h_vmem"),
            ("h_data=1.000G,h_vmem=4G", 4 << 30, "h_data"),
            ("h_vmem=INFINITY,virtual_free=0.5g", 2_000_000_000, "virtual_free"),
        ] {
            let job = category(&format!("-l {list}"));
            assert_eq!(job.allocated.mem, Some(Bytes(bytes)), "{list}");
            assert_eq!(job.request.mem_resource, Some(resource), "{list}");
        }
    }

    #[test]
    fn only_hard_job_wide_requests_count() {
        for options in [
            "-U staff -l h_rt=3601 -soft -l h_vmem=1G -pe smp 4",
            "-scope global -hard -l h_rt=1::1 -scope master -hard -l h_vmem=1G",
        ] {
            let allocated = category(options).allocated;
            assert_eq!((allocated.time_limit, allocated.mem), (Some(Seconds(3601.0)), None));
        }
    }

    #[test]
    fn gpus_under_each_sites_name() {
        let gpus = |options| category(options).allocated.gpus;
        assert_eq!(["-l gpu=2", "-l gpus=0.5", "-l gpu=TRUE,cuda=2"].map(gpus), [Some(2); 3]);
        assert_eq!(["NONE", "-l gpu=0", "-l gpu=true"].map(gpus), [Some(0), Some(0), None]);
    }

    #[test]
    fn a_command_line_is_not_the_whole_request() {
        for field in ["submit_cmd", "submit_cmd_line"] {
            let allocated = requested(field, "qsub -l h_rt=0:30:00 a.sh").unwrap().allocated;
            assert_eq!((allocated.time_limit, allocated.gpus), (Some(Seconds(1800.0)), None));
        }
    }

    #[test]
    fn a_garbled_request_is_no_number() {
        let error = requested("category", "-l h_vmem=4Gg").unwrap_err();
        assert_eq!(error.to_string(), r#"h_vmem is "4Gg", not a size"#);
    }
}
