//! `qstat -xml`: the list of jobs and, with `-j`, their details.

use jiff::tz::TimeZone;
use jobgauge_model::Reading;
use roxmltree::{Document, Node};

use super::fields::Fields;
use super::qstat::Details;
use crate::line_counter::LineCounter;
use crate::{Format, Input, Reader};

pub const FORMAT: Format = Format {
    name: "qstat -j -xml",
    recognises: |head| head.contains("<detailed_job_info") && head.contains("<JB_job_number>"),
    starts_part: |line| line.contains("<detailed_job_info"),
    reader: |zone| Box::new(QstatXml(zone.clone())),
};

/// An element, and the name that the other formats have for it.
const ELEMENTS: [(&str, &str); 15] = [
    ("JB_job_number", "jobnumber"),
    ("JB_name", "jobname"),
    ("JB_job_name", "jobname"),
    ("JB_owner", "owner"),
    ("JB_group", "group"),
    ("JB_project", "project"),
    ("JB_submission_time", "qsub_time"),
    ("JB_cwd", "cwd"),
    ("JB_merge_stderr", "merge"),
    ("JAT_submission_time", "qsub_time"),
    ("JAT_start_time", "start_time"),
    ("state", "job_state"),
    ("queue_name", "qname"),
    ("slots", "slots"),
    ("tasks", "taskid"),
];

/// The `JB_type` bit that marks an array.
const ARRAY_JOB: u32 = 0x80;

struct QstatXml(TimeZone);

impl Reader for QstatXml {
    fn read(&mut self, input: &mut Input, reading: &mut Reading) {
        let text = input.read_to_end();
        // Each job is parsed alone, so that a cut file keeps the jobs before the cut.
        let mut lines = LineCounter::new(&text);
        let starts: Vec<_> = text.match_indices("<JB_job_number>").map(|(at, _)| at).collect();
        for (n, &start) in starts.iter().enumerate() {
            let line = lines.line_at(start);
            let rest = &text[start..starts.get(n + 1).copied().unwrap_or(text.len())];
            let rest = rest.split_once("</djob_info>").map_or(rest, |(job, _)| job);
            let inside = rest.rsplit_once("</").map_or(rest, |(inside, _)| inside);
            match Document::parse(&format!("<job>{inside}</job>")) {
                Ok(job) => {
                    details(job.root_element(), line).add_runs(&input.name(), &self.0, reading)
                }
                Err(error) => reading.skip(&input.name(), line, format!("bad XML: {error}")),
            }
        }
    }
}

/// A row for each task that runs, and for each range of tasks that wait.
pub fn listed_jobs(xml: &str) -> Result<Vec<Fields<'static>>, roxmltree::Error> {
    let document = Document::parse(xml.trim_start())?;
    let row = |job: Node| {
        let mut fields = simple_fields(job);
        // With `-f`, a running job stands under each queue instance that it has slots in.
        let queue = job.parent().filter(|parent| parent.has_tag_name("Queue-List"));
        if let Some(name) = queue.and_then(|queue| text(queue, "name")) {
            fields.add("queue_instance", name.to_owned());
        }
        fields
    };
    Ok(named(document.root(), "job_list").map(row).collect())
}

fn details(job: Node, line: u64) -> Details {
    let mut details = Details { line, common: simple_fields(job), ..Details::default() };
    let within = |name| named(job, name).next();

    let hard = within("JB_hard_resource_list").or(within("JRS_hard_resource_list"));
    let requests = hard.into_iter().flat_map(|list| pairs(list, "CE_name", "CE_stringval"));
    let requests: Vec<_> = requests.map(|(name, value)| format!("{name}={value}")).collect();
    details.common.add("hard_resources", requests.join(","));
    if let Some(name) = text(job, "JB_pe") {
        let range = within("JB_pe_range").and_then(range);
        details.add_parallel_env(name, range.and_then(|[min, max, _]| (min == max).then_some(min)));
    }
    let kind = text(job, "JB_type").and_then(|kind| kind.parse::<u32>().ok());
    if let Some([min, max, step]) = within("JB_ja_structure").and_then(range)
        && (kind.is_some_and(|kind| kind & ARRAY_JOB != 0) || max != "1")
    {
        details.common.add("array_tasks", format!("{min}-{max}:{step}"));
    }
    let mut variables = pairs(job, "VA_variable", "VA_value");
    let home = variables.find(|(name, _)| *name == "__SGE_PREFIX__O_HOME").map(|(_, home)| home);
    let path = |list| within(list).and_then(|list| text(list, "PN_path"));
    for (name, value) in [
        ("sge_o_home", home),
        ("stdout_path_list", path("JB_stdout_path_list")),
        ("stderr_path_list", path("JB_stderr_path_list")),
    ] {
        details.common.add(name, value.unwrap_or_default().to_owned());
    }

    for number in named(job, "JAT_task_number") {
        let index = number.text().and_then(|index| index.parse().ok());
        let Some((index, task)) = index.zip(number.parent()) else { continue };
        let mut fields = simple_fields(task);
        fields.add("error_reason", text(task, "QIM_message").unwrap_or_default().to_owned());
        details.tasks.insert(index, fields);
        for (name, amount) in usage(task) {
            details.add_usage(index, name, &amount.to_string());
        }
    }
    details
}

/// The script's usage, plus that of its parallel tasks.
fn usage<'a>(task: Node<'a, '_>) -> impl Iterator<Item = (&'static str, f64)> {
    let lists = named(task, "JAT_scaled_usage_list").chain(named(task, "PET_scaled_usage"));
    let amounts: Vec<_> = lists.flat_map(|list| pairs(list, "UA_name", "UA_value")).collect();
    ["cpu", "maxvmem", "maxrss"].into_iter().filter_map(move |wanted| {
        let parts = amounts.iter().filter(|(name, _)| *name == wanted);
        let parts = parts.map(|(_, amount)| amount.parse().unwrap_or(f64::NAN));
        Some((wanted, parts.reduce(|sum, part| sum + part)?))
    })
}

fn simple_fields(parent: Node) -> Fields<'static> {
    let known = parent.children().filter_map(|child| {
        let (_, name) = ELEMENTS.iter().find(|(element, _)| child.has_tag_name(*element))?;
        Some((*name, child.text()?.to_owned()))
    });
    known.collect()
}

fn range<'a>(within: Node<'a, '_>) -> Option<[&'a str; 3]> {
    Some([text(within, "RN_min")?, text(within, "RN_max")?, text(within, "RN_step")?])
}

/// The forks name a list's items differently, but not what is in them.
fn pairs<'a>(
    list: Node<'a, '_>,
    key: &'static str,
    value: &'static str,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    named(list, key).filter_map(move |key| Some((key.text()?, text(key.parent()?, value)?)))
}

fn text<'a>(within: Node<'a, '_>, name: &'static str) -> Option<&'a str> {
    named(within, name).next()?.text()
}

fn named<'a, 'x>(within: Node<'a, 'x>, name: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    within.descendants().filter(move |node| node.has_tag_name(name))
}
