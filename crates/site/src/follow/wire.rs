//! An update as `push` sends it: `{"version": 1, "update": {...}}`.

use std::collections::BTreeMap;

use jobgauge_model::{Job, Update};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
/// The whole queue has to fit: this is about 200,000 jobs.
pub const MOST_BODY_BYTES: usize = 256 << 20;
/// In memory each takes its full size, however few bytes it has in the body.
const MOST_JOBS_AND_NODES: usize = 1_000_000;
/// Packed, this passes the 1 MiB that nginx allows unless told otherwise.
const PART_BYTES: usize = 4 << 20;

#[derive(Serialize, Deserialize)]
struct Body<T> {
    version: u32,
    update: T,
}

/// They take no memory.
#[derive(Deserialize)]
struct Lists {
    #[serde(default)]
    jobs: Vec<IgnoredAny>,
    nodes: Option<Vec<IgnoredAny>>,
}

/// The bodies to send, in this order.
pub fn encode(update: &Update) -> serde_json::Result<Vec<Vec<u8>>> {
    let body = |update| serde_json::to_vec(&Body { version: VERSION, update });
    split(update, PART_BYTES, MOST_BODY_BYTES * 3 / 4)?.into_iter().map(body).collect()
}

pub fn decode(body: &[u8]) -> Result<Update, String> {
    let malformed = |error| format!("the body is no update: {error}");
    let Body { version, .. }: Body<IgnoredAny> = serde_json::from_slice(body).map_err(malformed)?;
    if version != VERSION {
        return Err(format!("version: it is {version}, and this server reads {VERSION}"));
    }
    let Lists { jobs, nodes } = serde_json::from_slice::<Body<_>>(body).map_err(malformed)?.update;
    if jobs.len() + nodes.map_or(0, |nodes| nodes.len()) > MOST_JOBS_AND_NODES {
        return Err(format!("an update has {MOST_JOBS_AND_NODES} jobs and nodes at most"));
    }
    Ok(serde_json::from_slice::<Body<Update>>(body).map_err(malformed)?.update)
}

/// Scripts and ended jobs go ahead, so that the last part can claim the whole queue and move the
/// cursor.
fn split(
    update: &Update,
    part_bytes: usize,
    queue_bytes: usize,
) -> serde_json::Result<Vec<Update>> {
    let sizes = update.jobs.iter().map(|job| serde_json::to_vec(job).map(|json| json.len()));
    let sizes = sizes.collect::<Result<Vec<_>, _>>()?;
    let script_bytes: usize = update.scripts.values().map(String::len).sum();
    if sizes.iter().sum::<usize>() + script_bytes <= part_bytes {
        return Ok(vec![update.clone()]);
    }
    let jobs = || update.jobs.iter().zip(sizes.iter().copied());
    let queue_fits =
        jobs().filter(|(job, _)| job.state.is_active()).map(|(_, size)| size).sum::<usize>()
            <= queue_bytes;
    let goes_last = |job: &Job| queue_fits && job.state.is_active();
    let blank = Update {
        cluster: update.cluster.clone(),
        problem: update.problem.clone(),
        jobs: Vec::new(),
        scripts: BTreeMap::new(),
        nodes: None,
        has_whole_queue: false,
        cursor: None,
        ..*update
    };
    let (mut parts, mut room) = (Vec::<Update>::new(), 0);
    for (job, size) in jobs() {
        let script = update.scripts.get(&job.id);
        if goes_last(job) && script.is_none() {
            continue;
        }
        let size = size + script.map_or(0, String::len);
        if size > room {
            parts.push(blank.clone());
            room = part_bytes;
        }
        room = room.saturating_sub(size);
        if let Some(part) = parts.last_mut() {
            part.scripts.extend(script.map(|script| (job.id.clone(), script.clone())));
            part.jobs.push(job.clone());
        }
    }
    parts.push(Update {
        jobs: update.jobs.iter().filter(|job| goes_last(job)).cloned().collect(),
        nodes: update.nodes.clone(),
        has_whole_queue: update.has_whole_queue && queue_fits,
        cursor: update.cursor,
        ..blank
    });
    Ok(parts)
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use jobgauge_model::{State, text};

    use super::*;

    /// Every third job runs, and every fourth has a script.
    fn update() -> Update {
        let state = |n| if n % 3 == 0 { State::Running } else { State::Completed };
        Update {
            cluster: "alpha".into(),
            jobs: (0..30)
                .map(|n| Job { id: text!("{n}"), state: state(n), ..Job::default() })
                .collect(),
            scripts: (0..30).step_by(4).map(|n| (text!("{n}"), "#!/bin/sh".into())).collect(),
            has_whole_queue: true,
            cursor: Some(Timestamp::UNIX_EPOCH),
            ..Update::default()
        }
    }

    #[test]
    fn it_arrives_as_it_was_sent() {
        let [body] = &encode(&update()).unwrap()[..] else { panic!() };
        assert_eq!(decode(body), Ok(update()));
        assert!((0..body.len()).step_by(97).all(|cut| decode(&body[..cut]).is_err()));
    }

    #[test]
    fn another_version_is_named_before_anything_else() {
        let error = decode(br#"{"update": [], "version": 2}"#).unwrap_err();
        assert_eq!(error, "version: it is 2, and this server reads 1");
    }

    #[test]
    fn only_the_last_part_claims_the_queue_and_the_cursor() {
        for (queue_bytes, active_in_last) in [(usize::MAX, 10), (1000, 0)] {
            let mut parts = split(&update(), 5000, queue_bytes).unwrap();
            let jobs: Vec<_> = parts.iter().flat_map(|part| part.jobs.clone()).collect();
            assert!(update().jobs.iter().all(|job| jobs.contains(job)));
            let last = parts.pop().unwrap();
            assert_eq!(
                (last.jobs.len(), last.has_whole_queue),
                (active_in_last, active_in_last > 0)
            );
            assert_eq!(last.cursor, update().cursor);
            assert!(
                parts.len() > 1
                    && parts.iter().all(|part| !part.has_whole_queue && part.cursor.is_none())
            );
            assert_eq!(
                parts.into_iter().flat_map(|part| part.scripts).collect::<BTreeMap<_, _>>(),
                update().scripts
            );
        }
    }
}
