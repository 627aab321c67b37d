//! Each safeguard of warn-then-cancel, against a Slurm of shell scripts.

use std::ops::Range;

use jobgauge_model::{Channel, Delivery, Frame, Metric, Scope};

use super::*;

const IDLE_FOR: i64 = 20;

/// A job that has run for an hour. Its number is the one that its node knows.
#[derive(Clone, Copy)]
struct GpuJob {
    number: u32,
    user: &'static str,
    /// Of array 200.
    task: Option<u32>,
    gpus: u32,
}

struct Cluster {
    site: Site,
    jobs: Vec<GpuJob>,
    start: i64,
}

fn job(number: u32, user: &'static str) -> GpuJob {
    GpuJob { number, user, task: None, gpus: 1 }
}

impl GpuJob {
    fn shown(&self, start: i64) -> String {
        let Self { number, user, task, gpus } = self;
        let batch = u8::from(*user != "typing");
        let task =
            task.map(|task| format!("ArrayJobId=200 ArrayTaskId={task} ")).unwrap_or_default();
        format!(
            "JobId={number} {task}JobName=train\n   UserId={user}(1) GroupId={user}(1)\n   \
             JobState=RUNNING Reason=None\n   BatchFlag={batch}\n   Command=ipython\n   RunTime=01:00:00 TimeLimit=10:00:00\n   \
             SubmitTime={start}\n   StartTime={start}\n   Partition=gpu\n   NodeList=g1\n   \
             NumNodes=1 NumCPUs=1\n   TRES=cpu=1,mem=500M,node=1,gres/gpu={gpus}\n\n"
        )
    }
}

impl Cluster {
    /// `scancel` notes its environment, and if an audit log in SQLite lacked its order by then.
    fn new(jobs: Vec<GpuJob>) -> Self {
        let (site, start) = (mailing_site(""), (this_second() - HOUR).as_second());
        let scontrol = r#"case $2$3 in config) echo 'ClusterName = lab' ;; job) cat queue ;; job*) cat "live/$3" ;; esac"#;
        stand_in(&site, "scontrol", scontrol);
        stand_in(&site, "sacct", "echo 'JobID|User|State|Start|End|AllocCPUS'");
        stand_in(&site, "squeue", "ls live | sed 's/.*/& & RUNNING N\\/A None/'");
        let scancel = r#"[ "$2" = 112 ] && { echo 'scancel: error: Access denied' >&2; exit 1; }
            [ ! -e data/catalogue.sqlite ] ||
                cat data/catalogue.sqlite* | grep -aq "cancel-orderedlab/$2/" || fault=' unlogged'
            echo "$2 $WHICH_CLUSTER$fault" >>cancelled"#;
        stand_in(&site, "scancel", scancel);
        fs::create_dir(site.path("live")).unwrap();
        fs::write(site.path("cancelled"), "").unwrap();
        fs::write(site.path("queue"), String::from_iter(jobs.iter().map(|job| job.shown(start))))
            .unwrap();
        let cluster = Self { site, jobs, start };
        cluster.jobs.iter().for_each(|job| cluster.show_live(job, start));
        cluster
    }

    /// What the scheduler says when it is asked about this job alone, ahead of the next poll.
    fn show_live(&self, job: &GpuJob, start: i64) {
        fs::write(self.site.path("live").join(job.number.to_string()), job.shown(start)).unwrap();
    }

    fn serve(&mut self, cancel: &str) -> Visitor {
        let follow = format!(
            "[[follow]]\nscheduler = 'slurm'\nscripts = false\nenv = {{ WHICH_CLUSTER = 'ours', SLURM_CONF = {:?} }}",
            self.site.path("slurm.conf")
        );
        let running = format!("[notify.running]\nidle_for = '{IDLE_FOR}s'\ncool_down = '0s'");
        configure(&self.site, &format!("{running}\n[notify.cancel]\n{cancel}\n{follow}"));
        self.site.start(&[]);
        self.site.visitor("sue", "support")
    }

    /// One GPU of each job, each second. Samples may lie ahead, and count when their time comes.
    fn measure(&self, seconds: Range<i64>, busy: impl Fn(u32, i64) -> Option<f64>) {
        let channel = Channel::of(&Metric::GpuBusy, Scope::Accelerator, Some("0".into()));
        let frame = |number: u32, second| {
            Some(Frame {
                host: "g1".into(),
                job: Some(number.to_string().into()),
                at: second * 1000,
                channels: [channel.clone()].into(),
                values: vec![busy(number, second)?],
            })
        };
        let frames =
            seconds.flat_map(|at| self.jobs.iter().filter_map(move |job| frame(job.number, at)));
        let delivery =
            Delivery { cluster: "lab".into(), frames: frames.collect(), ..Delivery::default() };
        monitor(&self.site).ingest(vec![delivery], Timestamp::now()).unwrap();
    }

    fn measure_idle(&self) {
        let now = this_second().as_second();
        self.measure(now - 60..now + 600, |_, _| Some(0.0));
    }

    fn cancelled(&self) -> Vec<String> {
        let log = fs::read_to_string(self.site.path("cancelled")).unwrap();
        log.lines().map(String::from).collect()
    }
}

/// Of one job, the oldest first, each as its action and its detail.
fn logged(staff: &Visitor, id: &str) -> Vec<String> {
    let log = staff.get("/api/v1/audit?limit=1000").json();
    let entries = log["entries"].as_array().unwrap().iter().rev();
    let own = entries
        .filter(|entry| entry["subject"].as_str().unwrap().starts_with(&format!("lab/{id}/")));
    own.map(|entry| format!("{} {}", entry["action"].as_str().unwrap(), entry["detail"])).collect()
}

#[track_caller]
fn await_logged(staff: &Visitor, id: &str, action: &str, words: &str) {
    let is_it = |entry: &String| entry.starts_with(action) && entry.contains(words);
    eventually(&format!("{id}: {action} {words}"), || {
        logged(staff, id).iter().any(is_it).then_some(())
    });
}

fn sleep_past(second: i64) {
    eventually("the time to pass", || (this_second().as_second() > second).then_some(()));
}

#[test]
fn only_a_run_that_stays_idle_after_a_delivered_warning_is_cancelled() {
    let task = |number, task| GpuJob { task: Some(task), ..job(number, "array") };
    let mut cluster = Cluster::new(vec![
        job(101, "idle"),
        job(103, "works"),
        job(104, "gap"),
        job(105, "stale"),
        job(106, "requeued"),
        job(107, "reused"),
        job(108, "exempt"),
        job(109, "nobody"),
        GpuJob { gpus: 2, ..job(110, "half") },
        job(111, "tagged"),
        job(112, "denied"),
        job(113, "unmeasured"),
        job(114, "typing"),
        task(201, 1),
        task(200, 2),
    ]);
    let usual = |number| (number != 113).then_some(f64::from(number == 200));
    set_mail_down(&cluster.site, true);
    let staff = cluster
        .serve("mode = 'on'\ngrace = '1s'\nexempt_users = ['exempt']\nexempt_tags = ['keep']");
    let mut measured = this_second().as_second() - 60;
    eventually("the warnings", || {
        let until = this_second().as_second() + 2;
        if until > measured {
            cluster
                .measure(std::mem::replace(&mut measured, until)..until, |number, _| usual(number));
        }
        (outbox(&staff, "").len() == 12).then_some(())
    });

    // While the warnings cannot be delivered, each job goes its own way.
    let turn = measured;
    cluster.measure(turn..turn + 600, |number, second| match number {
        103 if second == turn => Some(0.01),
        104 if second == turn => None,
        105 => None,
        _ => usual(number),
    });
    cluster.show_live(&job(106, "requeued"), turn);
    cluster.show_live(&job(107, "another"), cluster.start);
    staff.send("PUT", "/api/v1/jobs/lab/111/tags/keep", b"").unwrap();
    sleep_past(turn + 4);
    assert_eq!(cluster.cancelled(), [""; 0]);

    cluster.site.stop();
    set_mail_down(&cluster.site, false);
    cluster.site.start(&[]);
    for (id, action, words) in [
        ("101", "job-cancelled", ""),
        ("200_1", "job-cancelled", ""),
        ("103", "job-spared", "has worked"),
        ("104", "job-spared", "have a gap"),
        ("105", "cancel-postponed", "stopped coming"),
        ("106", "cancel-postponed", "this very run"),
        ("107", "cancel-postponed", "this very run"),
        ("111", "job-spared", "it is exempt"),
        ("112", "cancel-failed", "Access denied"),
    ] {
        await_logged(&staff, id, action, words);
    }
    let [warning, notice] = &await_messages(&staff, "user=idle&state=sent", 2)[..] else {
        panic!()
    };
    assert!(says(warning, "it will be cancelled at") && says(notice, "We cancelled"), "{notice}");
    await_messages(&staff, "user=array&state=sent", 2);
    let mut cancelled = cluster.cancelled();
    cancelled.sort();
    assert_eq!(cancelled, ["101 ours", "200_1 ours"]);
    for id in ["108", "109", "110", "113", "114", "200_2"] {
        assert_eq!(logged(&staff, id), [""; 0], "{id}");
    }
    for user in ["exempt", "typing"] {
        assert!(!says(&await_messages(&staff, &format!("user={user}"), 1)[0], "cancelled"));
    }
    assert_eq!(outbox(&staff, "user=denied").len(), 1, "it was not cancelled, so nobody says so");
}

#[test]
fn neither_the_default_nor_a_dry_run_nor_an_unspent_grace_cancels() {
    let mut cluster = Cluster::new(vec![job(101, "ann")]);
    cluster.measure_idle();
    for (cancel, warnings, is_threat) in [
        ("grace = '1s'", 1, false),
        ("mode = 'dry-run'\ngrace = '1s'", 2, false),
        ("mode = 'on'\ngrace = '1h'", 3, true),
    ] {
        let staff = cluster.serve(cancel);
        let latest = await_messages(&staff, "state=sent", warnings).pop().unwrap();
        assert!(says(&latest, "done nothing for the last 20s"), "{latest}");
        assert_eq!(says(&latest, "will be cancelled"), is_threat);
        if cancel.contains("dry-run") {
            await_logged(&staff, "101", "cancel-dry-run", "scancel --verbose 101");
        }
        sleep_past(this_second().as_second() + 2);
        cluster.site.stop();
        assert_eq!(cluster.cancelled(), [""; 0]);
    }

    // The promise of an hour stands until a new warning replaces it.
    let staff = cluster.serve("mode = 'on'\ngrace = '1s'");
    let last = await_messages(&staff, "state=sent", 5).split_off(3);
    assert_eq!(
        [&last[0]["message"]["kind"], &last[1]["message"]["kind"]],
        ["warning", "cancelled"]
    );
    assert_eq!(cluster.cancelled(), ["101 ours"]);
}

#[test]
fn a_warning_does_not_come_back_with_its_terms() {
    let mut cluster = Cluster::new(vec![job(101, "ann")]);
    cluster.measure_idle();
    let hour = "mode = 'on'\ngrace = '1h'";
    for (cancel, warnings) in
        [(hour, 1), (hour, 1), ("mode = 'on'\ngrace = '2h'", 2), (hour, 3), ("", 3), (hour, 4)]
    {
        let staff = cluster.serve(cancel);
        await_messages(&staff, "state=sent", warnings);
        let is_announced = staff.get("/jobs/lab/101").text.contains("will be cancelled at");
        assert_eq!(is_announced, !cancel.is_empty());
        cluster.site.stop();
    }
}

#[test]
fn the_warning_names_every_job_and_staff_can_spare_one_that_worked_earlier() {
    let mut cluster = Cluster::new((101..110).map(|number| job(number, "ann")).collect());
    let now = this_second().as_second();
    cluster.measure(now - 300..now + 600, |_, second| Some(f64::from(second < now - 60)));
    let staff = cluster.serve("mode = 'on'\ngrace = '1h'");
    let warning = &await_messages(&staff, "state=sent", 1)[0];
    assert!(says(warning, "101, 102, 103, 104, 105, 106, 107, 108, 109."), "{warning}");

    let page = staff.get("/jobs/lab/109").text;
    assert!(page.contains("will be cancelled at") && page.contains("dismiss-idle-gpu"), "{page}");
    let dismiss =
        |rule| staff.submit("/jobs/lab/109/dismissals", &[("rule", rule), ("reason", "Saving")]);
    dismiss("stalled").expect(400);
    dismiss("idle-gpu").expect(303);
    await_logged(&staff, "109", "job-spared", "dismissed");
    assert!(!staff.get("/jobs/lab/109").text.contains("will be cancelled"));
}

#[test]
fn a_warning_is_not_sent_once_its_job_has_ended() {
    let mut cluster = Cluster::new(vec![job(101, "ann")]);
    cluster.measure_idle();
    set_mail_down(&cluster.site, true);
    let staff = cluster.serve("mode = 'on'");
    await_messages(&staff, "state=waiting", 1);
    cluster.site.stop();
    let ended = job(101, "ann").shown(cluster.start).replace("RUNNING", "COMPLETED");
    fs::write(cluster.site.path("queue"), ended).unwrap();
    cluster.site.start(&[]);
    let state = || staff.get("/api/v1/jobs/lab/101").json()["jobs"][0]["state"].clone();
    eventually("its end", || (state() == "completed").then_some(()));
    cluster.site.stop();
    set_mail_down(&cluster.site, false);
    cluster.site.start(&[]);
    await_messages(&staff, "state=refused", 1);
    assert_eq!(mails_to(&cluster.site, "ann"), [""; 0]);
}

#[test]
fn a_warning_that_only_staff_got_cancels_nothing() {
    let mut cluster = Cluster::new(vec![job(101, "ann")]);
    cluster.measure_idle();
    let staff = cluster.serve("mode = 'on'\ngrace = '1h'");
    await_messages(&staff, "state=sent", 1);
    cluster.site.stop();
    let path = cluster.site.path("config.toml");
    let config = fs::read_to_string(&path).unwrap().replace("'1h'", "'1s'");
    fs::write(path, config.replace("gather", "redirect_to = 'sue@example.org'\ngather")).unwrap();
    cluster.site.start(&[]);
    await_logged(&staff, "101", "cancel-dry-run", "");
    assert_eq!((cluster.cancelled().len(), mails_to(&cluster.site, "sue").len()), (0, 1));
}

#[test]
fn cancelling_without_warnings_by_mail_is_refused_with_its_line() {
    let site = Site::new();
    for (config, complaint) in [
        ("\n[notify.cancel]\nmode = 'on'", ":2: no job is cancelled unwarned"),
        ("[notify.running]\n[notify.cancel]\nmode = 'on'", ":2: no job is cancelled before"),
        ("[notify.cancel]\ngrace = '0s'", ":2: this time is from a second"),
        ("[notify.running]\nrules = ['stall']", ":2: there is no rule"),
    ] {
        site.configure(config);
        let said = site.run(&["serve", "--listen", "127.0.0.1:0"], "").complaint();
        assert!(said.contains(complaint), "{said}");
    }
}
