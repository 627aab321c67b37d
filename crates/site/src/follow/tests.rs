use std::cell::{Cell, RefCell};
use std::fs;
use std::process::Command;

use jiff::tz::TimeZone;
use tempfile::TempDir;

use super::*;

/// A Slurm with one running job, which fails while the file `down` exists.
const SCONTROL: &str = r#"[ -e down ] && { echo 'Unable to contact slurm controller' >&2; exit 1; }
echo "$*" >>calls
case $2 in
    config) echo "ClusterName = ${NAME:-alpha}" ;;
    job) echo 'JobId=1 UserId=ann(1) JobState=RUNNING NumCPUs=1 StartTime=1700000000' ;;
    node) echo 'NodeName=n1 State=MIXED' ;;
    batch_script) echo '#!/bin/sh' ;;
esac"#;

struct Site {
    folder: TempDir,
    host: Host,
}

impl Site {
    fn new(commands: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().to_str().unwrap();
        for (name, script) in commands {
            // Written by a child: a file that we held open while another test forked could not be run.
            let script = format!("#!/bin/sh\ncd '{path}'\n{script}\n");
            let write = ["-c", r#"printf %s "$1" >"$0" && chmod +x "$0""#, name, &script];
            assert!(Command::new("sh").args(write).current_dir(path).status().unwrap().success());
        }
        let env = ["PATH", "SLURM_CONF", "SGE_ROOT"].map(|name| (name.into(), path.into())).into();
        let (now, timeout) = (Timestamp::now(), Duration::from_secs(60));
        Self { host: Host { env, name: "head".into(), zone: TimeZone::UTC, now, timeout }, folder }
    }

    fn followers(&self, config: &str) -> Vec<Follower> {
        let path = self.folder.path().join("config.toml");
        fs::write(&path, config).unwrap();
        followers(&Config::load(Some(&path)).unwrap(), &self.host)
    }

    fn set_down(&self, is_down: bool) {
        let path = self.folder.path().join("down");
        if is_down { fs::write(path, "") } else { fs::remove_file(path) }.unwrap();
    }
}

/// Each update as its cluster and what it says.
fn poll(follower: &mut Follower) -> Vec<String> {
    let describe = |update: Update| match (update.has_whole_queue, &update.problem) {
        (true, None) => format!("{}: {} job", update.cluster, update.jobs.len()),
        (false, Some(_)) => format!("{}: problem", update.cluster),
        _ => format!("{}: nothing", update.cluster),
    };
    follower.poll(|_| Ok(None), Timestamp::now()).into_iter().map(describe).collect()
}

#[test]
fn each_table_is_a_cluster_with_its_own_environment() {
    let site = Site::new(&[("scontrol", SCONTROL)]);
    let mut followers = site.followers(
        "follow = [{ env.NAME = 'beta' }, { cluster = 'own', interval = '1m' }, { enabled = false }]",
    );
    let last: Vec<_> = followers.iter_mut().filter_map(|follower| poll(follower).pop()).collect();
    assert_eq!(last, ["beta: 1 job", "own: 1 job"]);
    assert_eq!(
        followers.iter().map(|one| one.table.interval.as_secs()).collect::<Vec<_>>(),
        [30, 60]
    );
}

#[test]
fn a_scheduler_that_is_down_at_first_has_a_name_for_the_time_being() {
    let site = Site::new(&[("scontrol", SCONTROL)]);
    let follower = &mut site.followers("")[0];
    site.set_down(true);
    assert_eq!(follower.greeting(Timestamp::now()), None);
    assert_eq!([poll(follower), poll(follower)], [["slurm: problem"]; 2]);
    site.set_down(false);
    assert_eq!(poll(follower), ["slurm: nothing", "alpha: 1 job"]);
    site.set_down(true);
    assert_eq!(poll(follower), ["alpha: problem"]);
}

#[test]
fn the_commands_of_another_scheduler_are_no_problem() {
    let silent = "echo unable to contact qmaster >&2; exit 1";
    let site = Site::new(&[("scontrol", SCONTROL), ("qstat", silent), ("qacct", silent)]);
    let [slurm, grid_engine] = &mut site.followers("")[..] else { panic!() };
    assert_eq!(poll(grid_engine).pop().unwrap(), "gridengine: problem");
    poll(slurm);
    assert_eq!([poll(grid_engine), poll(grid_engine)], [vec!["gridengine: nothing"], vec![]]);

    let site =
        Site::new(&[("scontrol", "echo Could not establish a configuration source >&2; exit 1")]);
    assert_eq!(poll(&mut site.followers("")[0]), ["slurm: nothing"]);
    assert_eq!(poll(&mut site.followers("scheduler = 'slurm'")[0]), ["slurm: problem"]);
}

#[derive(Default)]
struct Recorder {
    is_full: Cell<bool>,
    updates: RefCell<Vec<Update>>,
}

impl Sink for Recorder {
    fn cursor(&self, _: &str) -> Result<Option<Timestamp>, String> {
        Ok(self.updates.borrow().iter().filter_map(|update| update.cursor).max())
    }

    fn record(&self, update: &Update) -> Result<(), String> {
        if self.is_full.get() && !update.jobs.is_empty() {
            return Err("disk full".into());
        }
        self.updates.borrow_mut().push(update.clone());
        Ok(())
    }

    fn enrol(&self, _: super::SentRoster) -> Result<(), String> {
        Err("none was asked for".into())
    }
}

#[test]
fn a_failing_sink_loses_nothing_and_catching_up_spares_the_queue() {
    let site = Site::new(&[("scontrol", SCONTROL), ("sacct", "")]);
    let (sink, mut pauses) = (Recorder { is_full: true.into(), ..Recorder::default() }, Vec::new());
    follow(&mut site.followers("[[follow]]\ninterval = '1h'")[0], &sink, |pause| {
        pauses.push(pause);
        sink.is_full.set(pauses.len() < 2);
        pauses.len() > 2 && pause > BREATH
    });
    let updates = sink.updates.take();
    assert_eq!((&*updates[0].cluster, updates[0].scheduler), ("alpha", Some(Scheduler::Slurm)));
    let scripts: Vec<_> = updates.iter().flat_map(|update| update.scripts.values()).collect();
    assert_eq!(scripts, ["#!/bin/sh\n"]);
    let last = updates.last().unwrap();
    assert_eq!(last.cursor.unwrap().as_second(), last.at.as_second());
    let calls = fs::read_to_string(site.folder.path().join("calls")).unwrap();
    assert_eq!(calls, "show config\nshow job\nshow node\nwrite batch_script 1 -\n");
}
