//! `man` and `completions`.

use std::process::Command;

use crate::cluster::Cluster;
use crate::common::Run;

#[test]
fn each_listed_command_has_a_page_with_its_flags() {
    let cluster = Cluster::new();
    cluster.jobgauge("man", &["share/man1"]).ran().text();
    let page = |name: &str| cluster.read(&format!("share/man1/{name}.1"));
    let help = cluster.jobgauge("--help", &[]).ran().text();
    let listing = help.split("\n\n").find(|part| part.starts_with("Commands:")).unwrap();
    let verbs = listing.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for verb in verbs.filter(|verb| !["", "help"].contains(verb)) {
        let page = page(&format!("jobgauge-{verb}")).expect(verb);
        assert!(page.contains(&format!(r"\fBjobgauge {verb}\fR")), "{page}");
    }
    let scale = page("jobgauge-scale").unwrap();
    for part in [r"\-\-size\-column", "JOBGAUGE_CONFIG", ".SH EXAMPLES\n.nf\njobgauge scale"] {
        assert!(scale.contains(part), "{part} is not in {scale}");
    }
    assert_eq!(page("jobgauge-demo-workload"), None);
}

#[test]
fn a_folder_that_cannot_be_made_is_named() {
    let ran = Cluster::new().file("taken", "").jobgauge("man", &["taken/man1"]).ran();
    assert_eq!(ran.code, Some(2));
    assert!(ran.stderr.contains("cannot write to taken/man1"), "{}", ran.stderr);
}

#[test]
fn bash_completes_commands_flags_and_their_values() {
    let script = Cluster::new().jobgauge("completions", &["bash"]).ran().text();
    let complete = r#"source /dev/stdin; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _jobgauge jobgauge "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
    for (typed, offered) in [
        ("rep", "report"),
        ("demo-", ""),
        ("report --min", "--min-runtime"),
        ("report --format j", "json"),
        ("notify tem", "templates"),
    ] {
        let mut bash = Command::new("bash");
        bash.args(["-c", complete, "bash", "jobgauge"]).args(typed.split(' '));
        assert_eq!(bash.given(&script).text().trim(), offered, "after {typed}");
    }
}
