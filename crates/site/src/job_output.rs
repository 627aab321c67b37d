//! Reads the end of what a job printed.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jobgauge_model::{Job, JobOutput};

/// The cause of a failure is near the end, even after a traceback from each of many ranks.
const TAIL_BYTES: u64 = 256 << 10;

/// The output that the record names, if the job is `me`'s. Other people's paths are never opened:
/// whoever runs the report may have more rights than the one who chose the path.
pub fn of_own_job(job: &Job, me: &str) -> Option<JobOutput> {
    let files = job.files.as_ref().filter(|_| job.user.as_deref() == Some(me))?;
    let stderr = files.stderr.as_ref().filter(|path| Some(*path) != files.stdout.as_ref());
    let read = |path: &String| {
        let file = std::fs::metadata(path).ok()?;
        // Another job may have written the same file since, or this one may never have.
        let is_fresh = job.start.is_some_and(|start| file.mtime() + 60 >= start.as_second());
        let is_untouched = job.end.is_none_or(|end| file.mtime() <= end.as_second() + 600);
        (file.is_file() && is_fresh && is_untouched).then(|| tail(path.as_ref()).ok())?
    };
    let tails: Vec<_> = files.stdout.iter().chain(stderr).filter_map(read).collect();
    (!tails.is_empty()).then(|| JobOutput { tail: tails.join("\n") })
}

pub fn tail(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(TAIL_BYTES);
    if start > 0 {
        file.seek(SeekFrom::Start(start))?;
    }
    // A pipe has no length, so its end is found by reading, up to a bound.
    let mut bytes = Vec::new();
    file.take(TAIL_BYTES * 256).read_to_end(&mut bytes)?;
    let end = &bytes[bytes.len().saturating_sub(TAIL_BYTES as usize)..];
    Ok(String::from_utf8_lossy(end).into_owned())
}

#[cfg(test)]
mod tests {
    use jiff::{SignedDuration, Timestamp};
    use jobgauge_model::Files;

    use super::*;

    #[test]
    fn only_the_owners_fresh_output_is_read() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "x".repeat(1 << 20) + "the end").unwrap();
        let stdout = Some(file.path().to_str().unwrap().to_owned());
        let job = Job {
            user: Some("alice".into()),
            start: Some(Timestamp::UNIX_EPOCH),
            files: Some(Box::new(Files { stderr: stdout.clone(), stdout, work_dir: None })),
            ..Job::default()
        };
        let tail = of_own_job(&job, "alice").unwrap().tail;
        assert!(tail.ends_with("the end") && tail.len() == TAIL_BYTES as usize);
        assert_eq!(of_own_job(&job, "root"), None);
        let long_ago = Some(Timestamp::now() - SignedDuration::from_hours(24));
        assert_eq!(of_own_job(&Job { end: long_ago, ..job }, "alice"), None);
    }
}
