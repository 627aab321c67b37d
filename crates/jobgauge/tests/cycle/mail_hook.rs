//! `notify hook`, called as the schedulers call it.

use crate::cluster::Cluster;
use crate::common::{Ran, Run};

const ENDED: &str = "Slurm Job_id=7 Name=md Ended, Run time 10:00:00, COMPLETED, ExitCode 0";
const KILLED: &str = "Job 7 (md) Aborted
 Exit Status      = 139
 Signal           = SEGV
 User             = bob
 Start Time       = 03/01/2026 00:00:00
 End Time         = 03/01/2026 01:00:00
~!id
";

fn site() -> Cluster {
    Cluster::new()
        .command("mail", r#"[ -e down ] && exit 1; { printf '[%s]' "$@"; echo; cat; } >>mails"#)
        .file("config.toml", "notify.state_file = 'state'")
}

fn hook(site: &Cluster, call: &[&str], body: &str) -> Ran {
    let options = ["hook", "--config", "config.toml", "--mailer", "mail"];
    site.jobgauge("notify", &[&options, call].concat()).given(body)
}

#[test]
fn the_mail_goes_out_whatever_else_fails() {
    for site in [
        site(),
        site().command("sacct", "echo down >&2; exit 1"),
        site().command("sacct", "exec sleep 60"),
        site().file("config.toml", "not toml"),
        site().file(
            "config.toml",
            "[notify]\nfrom = 'a@x.org'\nsendmail = 'none'\ntemplates = 'none'",
        ),
    ] {
        hook(&site, &["--wait", "0", "slurm", "-s", ENDED, "bob@x.org"], "").text();
        assert_eq!(site.read("mails").unwrap(), format!("[-s][{ENDED}][bob@x.org]\n"));
    }
}

#[test]
fn a_mail_that_no_program_takes_goes_with_the_next() {
    let site = site().file("down", "");
    assert_eq!(hook(&site, &["gridengine", "-s", "first", "bob"], "one\n").code, Some(1));
    std::fs::remove_file(site.path().join("down")).unwrap();
    hook(&site, &["gridengine", "-s", "second", "bob"], "two\n").text();
    assert_eq!(site.read("mails").unwrap(), "[-s][second][bob]\ntwo\n[-s][first][bob]\none\n");
}

#[test]
fn grid_engines_mail_is_judged_by_itself_where_there_is_no_accounting() {
    let site = site();
    hook(&site, &["gridengine", "-s", "Job 7 (md) Aborted", "bob@head"], KILLED).text();
    let mail = site.read("mails").unwrap();
    assert!(mail.contains(&KILLED.replace('~', " ~")) && mail.contains("(crashed)"), "{mail}");
}

#[test]
fn what_a_user_names_as_recipient_is_no_option_and_no_file() {
    let site = site();
    let ran = hook(&site, &["slurm", "-s", "a\nBcc: e@x.org", "--mailer=id", "/tmp/x,bob"], "");
    assert!(ran.stderr.contains("\"/tmp/x\" is no recipient"), "{}", ran.stderr);
    assert_eq!(site.read("mails").unwrap(), "[-s][a Bcc: e@x.org][bob]\n");
}

#[test]
fn the_epilogue_writes_to_the_jobs_output_and_mails_those_who_asked() {
    let limits = "nodes=1:ppn=32,walltime=12:00:00,mem=4gb";
    let used = "cput=10:00:00,mem=3gb,vmem=3gb,walltime=10:00:00";
    let call = ["pbs", "7.head", "bob", "bio", "md user=eve", "99", limits, used, "batch", "", "0"];
    for (points, head) in [("a", None), ("e", Some("exit status 0][b@x.org]"))] {
        let answer = format!("echo '    Mail_Points = {points}'; echo '    Mail_Users = b@x.org'");
        let site = site().command("qstat", &answer);
        let output = hook(&site, &call, "").text();
        assert!(output.contains("310 core-hours") && output.contains("+ #PBS "), "{output}");
        let mail = site.read("mails");
        assert_eq!(mail.is_some(), head.is_some());
        assert!(mail.zip(head).is_none_or(|(m, head)| m.contains(head) && m.ends_with(&output)));
    }
    assert_eq!(hook(&site(), &call[..3], "").code, Some(0), "PBS would rerun the job");
}
