//! The whole queue in two commands: the list of jobs, and the details of some of them.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Reading, State};

use crate::gridengine::command::run;
use crate::gridengine::fields::Fields;
use crate::gridengine::qstat::Details;
use crate::gridengine::{ask, qstat_xml};
use crate::{AskError, Host};

/// Hosts report usage every 40 seconds, unless the site has changed that.
const FRESH_FOR: SignedDuration = SignedDuration::from_secs(60);

#[derive(Default)]
pub struct Queue {
    known: HashMap<u64, Known>,
}

struct Known {
    details: Details,
    asked: Timestamp,
    /// Those of its rows when it was asked for.
    states: String,
}

impl Queue {
    pub fn read(&mut self, host: &Host) -> Result<Reading, AskError> {
        // Only `-f` names every host of a parallel job.
        let xml = run("qstat", &["-f", "-xml", "-u", "*"], host)?;
        let rows = qstat_xml::listed_jobs(&xml);
        let rows = rows.map_err(|error| AskError::unreadable("the answer of qstat", error))?;
        let jobs = by_job(&rows);
        self.refresh(&jobs, host)?;
        let (mut reading, none) = (Reading::default(), Details::default());
        for (number, rows) in &jobs {
            let details = self.known.get(number).map_or(&none, |known| &known.details);
            for task in rows.iter().flat_map(|row| details.tasks_in(row)) {
                match details.job(&task, &host.zone, Some(host.now)) {
                    Ok(job) if job.state == State::Unknown => {}
                    Ok(job) => reading.push(job),
                    Err(error) => reading.skip("qstat", None, format!("job {number}: {error}")),
                }
            }
        }
        Ok(reading)
    }

    /// New and changed jobs come first, and then those that were asked for longest ago.
    fn refresh(&mut self, jobs: &BTreeMap<u64, Vec<Fields>>, host: &Host) -> Result<(), AskError> {
        self.known.retain(|number, _| jobs.contains_key(number));
        let states = |rows: &[Fields]| -> String {
            rows.iter().filter_map(|row| row.text("job_state")).collect()
        };
        let mut stale: Vec<_> = (jobs.iter())
            .map(|(number, rows)| {
                let known = self.known.get(number).filter(|known| known.states == states(rows));
                (known.map(|known| known.asked), *number)
            })
            .filter(|(asked, _)| {
                asked.is_none_or(|at| host.now.duration_since(at).abs() >= FRESH_FOR)
            })
            .collect();
        stale.sort_unstable();
        let numbers: BTreeSet<_> =
            stale.iter().take(ask::IDS_A_CALL).map(|(_, number)| *number).collect();
        for (number, details) in ask::details(&numbers, host)? {
            if let Some(rows) = jobs.get(&number) {
                self.known.insert(number, Known { details, asked: host.now, states: states(rows) });
            }
        }
        Ok(())
    }
}

/// Each job's rows, with those of one task on several hosts made one.
fn by_job<'a>(rows: &'a [Fields<'static>]) -> BTreeMap<u64, Vec<Fields<'a>>> {
    let mut tasks = BTreeMap::<(u64, Option<&str>), Vec<&Fields>>::new();
    for row in rows {
        if let Some(number) = row.text("jobnumber").and_then(|number| number.parse().ok()) {
            tasks.entry((number, row.text("taskid"))).or_default().push(row);
        }
    }
    let mut jobs = BTreeMap::<_, Vec<_>>::new();
    for ((number, _), parts) in tasks {
        let grants = parts.iter().filter_map(|part| {
            let (queue, host) = part.text("queue_instance")?.split_once('@')?;
            Some((queue, host, part.whole::<u32>("slots").ok()??))
        });
        let (mut row, grants) = (Fields::default(), grants.collect::<Vec<_>>());
        if let Some((queue, ..)) = grants.first() {
            let list: Vec<_> =
                grants.iter().map(|(_, host, slots)| format!("{host}:{slots}")).collect();
            let slots = grants.iter().map(|(.., slots)| *slots).fold(0, u32::saturating_add);
            row.add("qname", *queue);
            row.add("exec_host_list", list.join(","));
            row.add("slots", slots.to_string());
        }
        jobs.entry(number).or_default().push(row.or(parts[0]));
    }
    jobs
}
