//! `scontrol show job`, also with `--oneliner` and `--details`.

use jiff::tz::TimeZone;
use jobgauge_model::{
    Bytes, Job, MemBasis, Reading, Seconds, Source, State, Text, base_name, text,
};

use super::field::{self, BadField, Exit, MemRequest};
use super::id::Id;
use super::record::{self, Record};
use super::tres::{Allocation, Gpus};
use super::{jobstats, steps, waiting};
use crate::cut::{self, Whole};
use crate::{Input, Reader, starts_any_part};

const AT_RISK_OF_A_CUT: [(&str, Whole); 4] = [
    ("NumCPUs", Whole::Followed),
    ("mem", Whole::Size),
    ("MinMemoryNode", Whole::Size),
    ("MinMemoryCPU", Whole::Size),
];

pub fn recognises(head: &str) -> bool {
    head.lines().any(starts_job) && head.contains("JobState=") && head.contains("NumCPUs=")
}

pub fn starts_job(line: &str) -> bool {
    line.trim_start().starts_with("JobId=")
}

pub struct ShowJobReader {
    zone: TimeZone,
}

impl ShowJobReader {
    pub fn new(zone: &TimeZone) -> Self {
        Self { zone: zone.clone() }
    }
}

impl Reader for ShowJobReader {
    fn read(&mut self, input: &mut Input, reading: &mut Reading) {
        let source = input.name();
        let add = |open: Option<(u64, String)>, reading: &mut Reading| {
            let Some((line_number, text)) = open else { return };
            match Pairs::parse(&text).job(&self.zone) {
                Ok(job) => reading.push(job),
                Err(reason) => reading.skip(&source, line_number, reason),
            }
        };
        let mut open: Option<(u64, String)> = None;
        while let Some(line) = input.next_line() {
            if starts_job(line.text) {
                add(open.replace((line.number, line.text.into())), reading);
            } else if ["NodeName=", "PartitionName="].iter().any(|key| line.text.starts_with(key))
                || starts_any_part(line.text)
            {
                add(open.take(), reading);
            } else if let Some((_, text)) = &mut open {
                text.extend(["\n", line.text]);
            }
            if let Err(cut) = cut::check(line, &AT_RISK_OF_A_CUT)
                && let Some((line_number, _)) = open.take()
            {
                reading.skip(&source, line_number, cut);
            }
        }
        add(open, reading);
    }
}

/// Keys whose values are users' text, and can hold spaces and `=`.
#[rustfmt::skip]
const FREE_TEXT: [&str; 11] = [
    "JobName", "Command", "SubmitLine", "WorkDir", "AdminComment", "SystemComment", "Comment",
    "Extra", "StdErr", "StdIn", "StdOut",
];

/// The other keys that can follow such a value in a one-line record.
#[rustfmt::skip]
const AFTER_FREE_TEXT: [&str; 20] = [
    "UserId", "HetJobIdSet", "PackJobIdSet", "Switches", "BurstBuffer", "Power", "GresEnforceBind",
    "KillOInInvalidDependent", "SpreadJob", "CpusPerTres", "MemPerTres", "TresBind", "TresFreq",
    "TresPerJob", "TresPerNode", "TresPerSocket", "TresPerTask", "MailUser", "NtasksPerTRES",
    "Container",
];

/// One job's keys and values.
struct Pairs<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Pairs<'a> {
    fn parse(text: &'a str) -> Self {
        let mut pairs = Vec::new();
        for line in text.lines() {
            let is_whole_job = starts_job(line) && line.contains(" NumCPUs=");
            let mut rest = line.trim();
            while let Some((key, after)) =
                rest.split_once('=').filter(|(key, _)| !key.contains(' '))
            {
                let ends_value = |at: &usize| match FREE_TEXT.contains(&key) {
                    true => is_whole_job && can_follow(key, &after[at + 1..]),
                    false => starts_with_key(&after[at + 1..]).is_some(),
                };
                let end = after.match_indices(' ').map(|(at, _)| at).find(ends_value);
                let (value, after) = after.split_at(end.unwrap_or(after.len()));
                pairs.push((key, value.trim()));
                rest = after.trim_start();
            }
        }
        Self(pairs)
    }

    fn job(&self, zone: &TimeZone) -> Result<Job, String> {
        if let Some(key) = ["JobState", "NumCPUs"].iter().find(|key| self.text(key).is_empty()) {
            return Err(format!("job {:.20} has no {key}", self.text("JobId")));
        }
        let mut job = self.read_job(zone).map_err(|error| error.to_string())?;
        // Jobstats writes to the database, so a summary here is a rare copy of the one there.
        jobstats::apply(self.text("AdminComment"), &mut job).map_err(|error| error.to_string())?;
        Ok(job)
    }

    fn read_job(&self, zone: &TimeZone) -> Result<Job, BadField> {
        let id = self.id();
        let id = Id::parse(&id).ok_or_else(|| BadField::new("JobId", &id))?;
        let mut job = record::identified(id, self.read("JobId", |raw| raw.parse().ok())?);
        let without_number = |key| field::words(self.text(key).split('(').next()?);
        let time = |key| field::date(key, self.text(key), zone);
        job.source = Source::Queue;
        job.name = field::words(self.first_of(["JobName", "Name"]));
        (job.user, job.group) = (without_number("UserId"), without_number("GroupId"));
        job.project = field::words(self.text("Account"));
        job.partition = field::words(self.text("Partition"));
        job.comment = field::words(self.text("Comment"));
        job.state = self.read("JobState", field::state)?.unwrap_or_default();
        (job.submit, job.start, job.end) =
            (time("SubmitTime")?, time("StartTime")?, time("EndTime")?);
        job.elapsed = self.read("RunTime", field::duration)?;
        job.hosts = field::hosts("NodeList", self.text("NodeList"))?;
        job.allocated.nodes = self.read("NumNodes", field::count)?;
        job.allocated.cpus = self.read("NumCPUs", field::count)?;
        job.allocated.time_limit = self.read("TimeLimit", field::duration)?;
        self.describe_request(&mut job)?;

        let given = ["AllocTRES", "TRES"].map(|key| self.read(key, Allocation::parse));
        let [given, either] = given;
        let record = Record {
            exit: self.read("ExitCode", Exit::parse)?,
            given: given?.or(either?),
            asked: self.read("ReqTRES", Allocation::parse)?,
            mem_request: self.mem_request()?,
            gres: self.gres(job.allocated.nodes.unwrap_or(1)),
            has_no_nodes: job.hosts.is_none(),
            submit_line: self.text("SubmitLine"),
            work_dir: self.text("WorkDir"),
            stdout: self.text("StdOut"),
            stderr: self.text("StdErr"),
        };
        record.complete(&mut job);
        job.suspended = self.suspended(&job, zone)?;
        if job.state == State::Pending {
            job.ending.remark = waiting::remark(self.text("Reason"));
        }
        if let Some(signal) =
            self.read("DerivedExitCode", Exit::parse)?.and_then(|exit| exit.signal)
        {
            steps::note_step_signal(&mut job, signal);
        }
        Ok(job)
    }

    /// As `sacct` prints it.
    fn id(&self) -> Text {
        let leader = self.first_of(["HetJobId", "PackJobId"]);
        match (self.text("ArrayJobId"), self.text("ArrayTaskId")) {
            ("", _) if leader.is_empty() => self.text("JobId").into(),
            ("", _) => text!("{leader}+{}", self.first_of(["HetJobOffset", "PackJobOffset"])),
            (parent, task) if task.parse::<u32>().is_ok() => text!("{parent}_{task}"),
            (parent, tasks) => text!("{parent}_[{tasks}]"),
        }
    }

    /// `SuspendTime` is when it was last suspended or resumed, and `SecsPreSuspend` how long it had
    /// run by then. A suspension that still lasts is not counted, so the figure holds still.
    fn suspended(&self, job: &Job, zone: &TimeZone) -> Result<Option<Seconds>, BadField> {
        let changed = field::date("SuspendTime", self.text("SuspendTime"), zone)?;
        let span = job.start.zip(changed).and_then(|(start, at)| Seconds::between(start, at));
        let ran = self.text("SecsPreSuspend").parse::<u32>().ok();
        Ok(span.zip(ran).map(|(span, ran)| span.saturating_sub(Seconds(ran.into()))))
    }

    fn describe_request(&self, job: &mut Job) -> Result<(), BadField> {
        let request = &mut job.request;
        request.tasks = self.read("NumTasks", field::count)?.filter(|tasks| *tasks > 0);
        if self.text("ReqTRES").is_empty() {
            let per_task = self.read("CPUs/Task", field::count)?;
            request.cpus = request.tasks.zip(per_task).map(|(n, each)| n.saturating_mul(each));
        }
        request.exclusive =
            match (self.text("Exclusive"), self.first_of(["OverSubscribe", "Shared"])) {
                ("", "NO" | "0") => Some(true),
                ("", _) => None,
                (exclusive, _) => Some(exclusive == "NODE"),
            };
        if self.text("TresPerJob").contains("gpu") {
            request.gpu_resource = Some("gpus".into());
        }
        let program = base_name(self.text("Command"));
        request.attached = self.text("BatchFlag") == "0";
        request.interactive = request.attached
            && matches!(program, "(null)" | "bash" | "sh" | "zsh" | "csh" | "tcsh" | "fish");
        Ok(())
    }

    fn mem_request(&self) -> Result<Option<MemRequest>, BadField> {
        let size = field::requested_size;
        let per_gpu = self.text("MemPerTres").rsplit([':', '=']).next().and_then(size);
        let stated = [
            (per_gpu, MemBasis::Gpu),
            (self.read("MinMemoryCPU", size)?, MemBasis::Cpu),
            (self.read("MinMemoryNode", size)?, MemBasis::Node),
        ];
        let request = |(each, basis): (Option<Bytes>, _)| {
            Some(MemRequest { each: each?, basis: Some(basis) })
        };
        Ok(stated.into_iter().find_map(request))
    }

    fn gres(&self, nodes: u32) -> Option<Gpus> {
        let tasks = field::count(self.text("NumTasks")).unwrap_or(1);
        let lists = [
            ("JOB_GRES", 1),
            ("TresPerJob", 1),
            ("TresPerNode", nodes),
            ("Gres", nodes),
            ("TresPerTask", tasks),
        ];
        lists.into_iter().find_map(|(key, times)| {
            let gpus = Gpus::parse_gres(self.text(key)).filter(Gpus::any)?;
            Some(Gpus { count: gpus.count.saturating_mul(times), ..gpus })
        })
    }

    fn text(&self, key: &str) -> &'a str {
        self.0.iter().find(|(name, _)| *name == key).map_or("", |(_, value)| value)
    }

    /// For keys that were renamed.
    fn first_of(&self, keys: [&str; 2]) -> &'a str {
        keys.iter().map(|key| self.text(key)).find(|value| !value.is_empty()).unwrap_or_default()
    }

    fn read<T>(
        &self,
        key: &'static str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<Option<T>, BadField> {
        field::read(key, self.text(key), parse)
    }
}

fn starts_with_key(text: &str) -> Option<&str> {
    let length =
        text.bytes().take_while(|b| b.is_ascii_alphanumeric() || b":/_".contains(b)).count();
    let (key, rest) = text.split_at(length);
    (rest.starts_with('=') && key.starts_with(|c: char| c.is_ascii_uppercase())).then_some(key)
}

/// Whether `text` starts with a key that can end the free text of `key`.
fn can_follow(key: &str, text: &str) -> bool {
    starts_with_key(text).is_some_and(|next| {
        AFTER_FREE_TEXT.contains(&next) || (key != "JobName" && FREE_TEXT.contains(&next))
    })
}
