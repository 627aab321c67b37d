//! `submit`, against stand-ins. tests/system submits to the real schedulers.

use crate::cluster::{Cluster, pbs_job};
use crate::common::{Run, project};

const SCRIPT: &str =
    "#!/bin/bash\n#PBS -l nodes=1:ppn=2:fast,walltime=01:00:00\ncd \"$PBS_O_WORKDIR\"\n./md\n";
/// It runs the job at once.
const RUNNING_QSUB: &str =
    "cat >spooled; PBS_JOBID=7.head PBS_O_WORKDIR=$PWD bash spooled >out 2>err; echo 7.head";

fn torque() -> Cluster {
    Cluster::torque().command("qsub", r#"echo "$*" >asked; echo 7.head"#).file("job.sh", SCRIPT)
}

fn example(site: &str) -> String {
    project().join(format!("examples/{site}.toml")).display().to_string()
}

#[test]
fn only_the_id_is_printed_and_the_scripts_request_is_kept() {
    let cluster = torque();
    let args = ["job.sh", "--gpus", "1", "--native", "-W umask=022", "--", "-r", "n"];
    assert_eq!(cluster.jobgauge("submit", &args).ran().text(), "7\n");
    let expected = "-l nodes=1:ppn=2:gpus=1:fast -W umask=022 -r n job.sh\n";
    assert_eq!(cluster.read("asked").unwrap(), expected);
}

#[test]
#[rustfmt::skip]
fn an_option_loses_nothing_else_that_the_script_asks_for() {
    for (directive, args, expected) in [
        ("#SBATCH --gres=gpu:2,tmp:10", "--gpus 1", " --gres=gpu:1,tmp:10 "),
        ("#SBATCH --export=ALL,A=0,B=2", "--env A=1", " --export=ALL,B=2,A=1 "),
        ("#SBATCH --export=NONE", "--env A=1", " --export=A=1 "),
        ("#PBS -l select=2:ncpus=1,place=free:excl", "--nodes 3", ",place=scatter:excl "),
        ("#PBS -l nodes=1:ppn=4#excl", "--cpus 8", "nodes=1:ppn=8#excl"),
        ("#PBS -l procs=4", "--cpus 8", " -l procs=8 "),
        ("#PBS -l mem=4gb,vmem=6gb", "--mem 8G", " -l mem=8gb -l vmem=12GB "),
        ("#$ -l h_rt=3600,s_rt=3500", "--time 2h", " -l h_rt=02:00:00 -l s_rt=7100 "),
        ("#$ -pe smp 2 -l h_vmem=2G,s_vmem=1G", "--cpus 4 --mem 16G", " -l h_vmem=4G -l s_vmem=2G "),
    ] {
        let cluster = Cluster::new().file("job.sh", &format!("#!/bin/sh\n{directive}\n./md\n"));
        let mut submit = cluster.jobgauge("submit", &["--dry-run", "--no-check", "job.sh"]);
        let native = submit.args(args.split(' ')).ran().text();
        assert!(native.contains(expected), "{directive}: {native}");
    }
}

#[test]
fn a_dry_run_needs_no_scheduler() {
    let args =
        ["--dry-run", "--scheduler", "slurm", "--name", "a b", "--cpus", "4", "--", "./md", "$x"];
    let expected = "sbatch --parsable '--job-name=a b' --ntasks=1 --cpus-per-task=4 <<'END'
#!/bin/bash
exec ./md '$x'
END
";
    assert_eq!(Cluster::new().jobgauge("submit", &args).ran().text(), expected);
}

#[test]
fn a_bare_commands_words_reach_it_as_typed() {
    let cluster = Cluster::torque().command("qsub", RUNNING_QSUB);
    for measure in [&[][..], &["--measure"]] {
        let words = ["--", "printf", "[%s]", "$(touch x)", "it's", "*", "a\nEND"];
        cluster.jobgauge("submit", &[measure, &words].concat()).ran().text();
        assert_eq!(cluster.read("out").unwrap(), "[$(touch x)][it's][*][a\nEND]");
    }
}

#[test]
fn measuring_keeps_the_directives_the_interpreter_and_the_arguments() {
    let script =
        "#!/usr/bin/awk -f\n#PBS -l walltime=00:10:00\nBEGIN { print ARGV[1]; exit }\nEND {}";
    let cluster = Cluster::torque().command("qsub", RUNNING_QSUB).file("job.awk", script);
    cluster.jobgauge("submit", &["--measure", "job.awk", "one two"]).ran().text();
    assert!(
        cluster.read("spooled").unwrap().starts_with("#!/bin/bash\n#PBS -l walltime=00:10:00\n")
    );
    assert_eq!(cluster.read("out").unwrap(), "one two\n");
    assert!(cluster.read("err").unwrap().contains("completed"));
    assert!(cluster.read("jobgauge-7.jsonl").unwrap().contains("jobgauge_recording"));
}

#[test]
fn an_error_of_the_check_stops_it_unless_overridden() {
    let cluster = torque();
    let args = ["--config", &example("torque"), "--cpus", "64", "job.sh"];
    let ran = cluster.jobgauge("submit", &args).ran();
    assert_eq!((ran.code, &*ran.stdout, cluster.read("asked")), (Some(1), "", None));
    assert_eq!(cluster.jobgauge("submit", &args).arg("--no-check").ran().text(), "7\n");
}

#[test]
fn a_warning_names_the_scripts_line_unless_an_option_changed_it() {
    let cluster = Cluster::new().file("job.sh", "#!/bin/bash\n#SBATCH -N 2\n./md\n");
    for (args, place) in [("--cpus 8", "job.sh:2:"), ("--nodes 4", "the command line:1:")] {
        let mut submit = cluster.jobgauge("submit", &["--dry-run", "job.sh"]);
        let ran = submit.args(args.split(' ')).ran();
        assert!(ran.stderr.contains(place), "{args}: {}", ran.stderr);
    }
}

#[test]
fn a_refusal_has_the_schedulers_words() {
    let cluster = torque().command("qsub", "echo 'qsub: Unknown queue MSG=no such' >&2; exit 170");
    let ran = cluster.jobgauge("submit", &["job.sh"]).ran();
    assert_eq!((ran.code, &*ran.stdout), (Some(2), ""));
    assert!(
        ran.stderr.ends_with("qsub failed: qsub: Unknown queue MSG=no such\n"),
        "{}",
        ran.stderr
    );
}

#[test]
fn what_is_no_script_is_named() {
    let cluster = torque().file("empty.sh", "");
    for (args, words) in [
        (&["missing.sh"][..], "missing.sh: No such file"),
        (&["empty.sh"], "empty.sh is empty"),
        (&["--", "echo a > b"], "bash -c"),
        (&["--after", "", "job.sh"], "named by nothing"),
        (&["--feature", "a:ppn=9", "job.sh"], "--native"),
    ] {
        let ran = cluster.jobgauge("submit", args).ran();
        assert!(ran.code == Some(2) && ran.stderr.contains(words), "{args:?}: {}", ran.stderr);
    }
    assert_eq!(cluster.read("asked"), None);
}

#[test]
fn a_pattern_depends_on_my_jobs_of_that_name() {
    let jobs = [("1", "prep-a", "alice"), ("2[1]", "prep-b-1", "alice"), ("3", "prep-c", "bob")];
    let queue = jobs.map(|(id, name, user)| pbs_job(id, name, user, "Q", "")).concat();
    let cluster = torque().file("queue", &queue);
    cluster.jobgauge("submit", &["--after-ok", "prep-*", "job.sh"]).ran().text();
    assert_eq!(cluster.read("asked").unwrap(), "-W depend=afterok:1,afterokarray:2[] job.sh\n");
}

#[test]
fn waiting_ends_with_the_verdict_and_the_jobs_status() {
    let usage = "resources_used.walltime = 00:10:00;resources_used.cput = 00:19:00;exit_status = 3";
    let cluster = torque()
        .file("queue", &pbs_job("7", "md", "alice", "R", ""))
        .file("later", &pbs_job("7", "md", "alice", "C", usage))
        .command("qstat", r#"[ "$1" = --version ] && exit; cat queue; cp later queue"#);
    let ran = cluster.jobgauge("submit", &["--wait", "job.sh"]).ran();
    assert_eq!((ran.code, &*ran.stdout), (Some(3), "7\n"));
    assert!(ran.stderr.contains("failed after 10m"), "{}", ran.stderr);
}

#[test]
fn the_grid_engine_site_gets_its_own_environments_and_classes() {
    for (args, expected) in [
        ("--cpus 4 --gpus 1", "-pe omp 4 -l gpus=0.25 "),
        ("--nodes 2 --cpus 24", "-pe mpi_12_tasks_per_node 24 "),
        ("--mem 10G", "-l mem_total=94G "),
        ("--mem 50G", "-pe omp 4 -l mem_total=252G "),
        ("--mem 2G", "-l mem_free=2G "),
    ] {
        let mut submit = Cluster::new().jobgauge("submit", &["--dry-run", "--no-check"]);
        submit.current_dir(project()).args(["--config", &example("gridengine")]);
        let native = submit.args(args.split(' ')).args(["--", "./md"]).ran().text();
        assert!(native.contains(expected), "{args}: {native}");
    }
}

#[test]
fn every_template_passes_the_check_on_every_example_site() {
    let cluster = Cluster::new();
    for site in ["slurm", "torque", "gridengine"].map(example) {
        for kind in ["serial", "threads", "mpi", "gpu", "array"] {
            let script =
                cluster.jobgauge("submit", &["--config", &site, "--template", kind]).ran().text();
            let mut check =
                cluster.jobgauge("check", &["--config", &site, "--format", "json", "-"]);
            let json = check.given(&script).json();
            let problems = json["problems"].as_array().unwrap();
            assert!(problems.iter().all(|it| it["severity"] == "note"), "{script}{json:#}");
        }
    }
}
