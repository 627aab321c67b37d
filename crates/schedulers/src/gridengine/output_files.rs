//! Where a job's output went. Accounting does not say, and `qstat -j` only gives the pattern.

use std::path::Path;

use jobgauge_model::{Files, Job};

use super::fields::Fields;
use crate::Host;

/// From the `-o`, `-e` and `-j` options, as `qstat -j` shows them.
pub fn of_queued(job: &Job, fields: &Fields) -> Option<Files> {
    let home = fields.text("sge_o_home");
    let work_dir = fields.text("cwd").or(home)?;
    let path = |option, stream| {
        let Some(list) = fields.text(option) else {
            return Some(format!("{work_dir}/{}", default_name(job, stream)?));
        };
        // Each entry is `host:staging host:path`.
        let pattern = list.split(',').next()?.splitn(3, ':').last()?;
        let mut path = Path::new(work_dir).join(fill_in(pattern, job, home)?);
        if pattern.ends_with('/') {
            path.push(default_name(job, stream)?);
        }
        path.into_os_string().into_string().ok()
    };
    let merged = matches!(fields.text("merge"), Some("y" | "true"));
    Some(Files {
        work_dir: Some(work_dir.into()),
        stdout: path("stdout_path_list", 'o'),
        stderr: path("stderr_path_list", 'e').filter(|_| !merged),
    })
}

/// Looks for files with the default names, in the folders where the asking user's job would have
/// left them. Other users' jobs are left alone.
pub fn find(job: &mut Job, host: &Host) {
    if job.user.is_none() || job.user.as_deref() != host.login_name() {
        return;
    }
    let mut files = job.files.take().unwrap_or_default();
    let folders = [files.work_dir.as_deref(), host.var("PWD"), host.var("HOME")];
    for (path, stream) in [(&mut files.stdout, 'o'), (&mut files.stderr, 'e')] {
        let within = |folder: &str| {
            let file = format!("{folder}/{}", default_name(job, stream)?);
            Path::new(&file).is_file().then_some(file)
        };
        *path = match path.take() {
            // `-o` may name a folder.
            Some(named) => within(&named).or(Some(named)),
            None => folders.into_iter().flatten().find_map(within),
        };
    }
    job.files = (*files != Files::default()).then_some(files);
}

/// `md_run.o4711`, or `md_run.e4711.3` for an array task's errors.
fn default_name(job: &Job, stream: char) -> Option<String> {
    let name = job.name.as_ref().filter(|name| !name.contains('/'))?;
    Some(format!("{name}.{stream}{}", job.id))
}

/// `None` if the pattern needs something that is not known.
fn fill_in(pattern: &str, job: &Job, home: Option<&str>) -> Option<String> {
    let (number, task) = job.id.split_once('.').unwrap_or((&job.id, "undefined"));
    let host = job.hosts.as_ref().and_then(|hosts| hosts.names().next());
    let placeholders = [
        ("$HOME", home),
        ("$USER", job.user.as_deref()),
        ("$JOB_ID", Some(number)),
        ("$JOB_NAME", job.name.as_deref()),
        ("$HOSTNAME", host.as_deref()),
        ("$TASK_ID", Some(task)),
    ];
    let pattern = pattern.strip_prefix("~/").map_or(pattern.into(), |rest| format!("$HOME/{rest}"));
    placeholders.into_iter().try_fold(pattern, |path, (placeholder, value)| {
        Some(if path.contains(placeholder) { path.replace(placeholder, value?) } else { path })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::FakeHost;

    fn job(user: &str) -> Job {
        Job {
            id: "7.2".into(),
            name: Some("fit".into()),
            user: Some(user.into()),
            ..Job::default()
        }
    }

    #[test]
    fn patterns_are_filled_in() {
        let stdout = |list| {
            let fields = [("sge_o_home", "/home/a"), ("cwd", "/w"), ("stdout_path_list", list)];
            of_queued(&job("alice"), &fields.into_iter().collect()).unwrap().stdout
        };
        assert_eq!(stdout("NONE").unwrap(), "/w/fit.o7.2");
        assert_eq!(stdout("NONE:NONE:logs/").unwrap(), "/w/logs/fit.o7.2");
        assert_eq!(stdout("NONE:NONE:~/$JOB_NAME-$JOB_ID-$TASK_ID").unwrap(), "/home/a/fit-7-2");
        assert_eq!(stdout("NONE:NONE:/logs/$HOSTNAME"), None);
    }

    #[test]
    fn default_files_are_offered_to_their_owner_only() {
        let fake = FakeHost::new().var("USER", "alice");
        let home = fake.folder.path().to_str().unwrap().to_owned();
        std::fs::write(format!("{home}/fit.e7.2"), "").unwrap();
        let host = &fake.var("HOME", &home);
        let [mut own, mut other] = ["alice", "bob"].map(job);
        find(&mut own, &host.host);
        find(&mut other, &host.host);
        let expected = Files { stderr: Some(format!("{home}/fit.e7.2")), ..Files::default() };
        assert_eq!((own.files.as_deref(), other.files), (Some(&expected), None));
    }
}
