//! One submission in each scheduler's words. Those of PBS follow the qsub(1B) pages of OpenPBS
//! and Torque.

use jobgauge_model::{Bytes, MemBasis, Resources, Scheduler, Seconds};

use super::*;
use crate::batch_system;
use crate::testing::{FakeHost, printing};

fn job_script() -> Submission {
    Submission::new(Work::File { path: "job.sh".into(), args: Vec::new() })
}

fn size(nodes: Option<u32>, cpus: u32, gib: u32) -> Resources {
    Resources { nodes, cpus: Some(cpus), mem: Some(Bytes::GIB.times(gib)), ..Resources::default() }
}

/// On Slurm, Torque, PBS Pro and Grid Engine.
fn everywhere(command: impl Fn(&dyn Submit, &Host) -> String) -> [String; 4] {
    let pro = FakeHost::new().command("qstat", "echo 'pbs_version = 23.06.06'");
    let bare = FakeHost::new();
    let [slurm, pbs, grid_engine] = Scheduler::ALL.map(batch_system);
    [(slurm, &bare), (pbs, &bare), (pbs, &pro), (grid_engine, &bare)]
        .map(|(system, fake)| command(system, &fake.host))
}

fn spelled(submission: &Submission) -> [String; 4] {
    everywhere(|system, host| match system.submission(submission, host) {
        Ok(native) => native.to_string(),
        Err(refusal) => refusal.to_string(),
    })
}

#[test]
fn a_whole_jobs_figures_are_shared_out_as_each_counts() {
    let mut submission = job_script();
    let (gpus, time_limit) = (Some(2), Some(Seconds::HOUR * 36.0));
    submission.options.resources = Resources { gpus, time_limit, ..size(Some(2), 8, 16) };
    let expected = [
        "sbatch --parsable --nodes=2 --ntasks=8 --ntasks-per-node=4 --cpus-per-task=1 --mem=8G --gres=gpu:1 --time=36:00:00 job.sh",
        "qsub -l nodes=2:ppn=4:gpus=1,mem=16gb,walltime=36:00:00 job.sh",
        "qsub -l select=2:ncpus=4:mpiprocs=4:ompthreads=1:mem=8gb:ngpus=1,place=scatter,walltime=36:00:00 job.sh",
        "qsub -terse -pe mpi 8 -l h_rt=36:00:00,h_vmem=2G,gpu=2 job.sh",
    ];
    assert_eq!(spelled(&submission), expected);
}

#[test]
fn cores_that_do_not_divide_are_refused() {
    let mut submission = job_script();
    submission.options.resources = size(Some(2), 5, 1);
    assert!(spelled(&submission).iter().all(|it| it.contains("5 cannot be divided evenly")));
}

#[test]
fn an_option_keeps_the_scripts_wording_and_the_rest_of_its_request() {
    let mut submission = job_script();
    submission.options.resources.mem = Some(Bytes::GIB.times(8u32));
    submission.stated = size(Some(2), 8, 4);
    submission.wording.mem_basis = Some(MemBasis::Cpu);
    submission.wording.wording = Some("select=2:ncpus=4:mem=2gb:model=sky".into());
    let [slurm, _, pro, grid_engine] = spelled(&submission);
    assert_eq!(slurm, "sbatch --parsable --mem-per-cpu=1G job.sh");
    assert_eq!(pro, "qsub -l select=2:ncpus=4:mem=4gb:model=sky job.sh");
    assert_eq!(grid_engine, "qsub -terse -l h_vmem=1G job.sh");
}

#[test]
fn arrays_and_dependencies() {
    let mut submission = job_script();
    submission.options.array = "1-5:2%2".parse().ok();
    submission.options.after =
        ["7", "8[]"].map(|id| Dependency::Job(JobRef::parse(id).unwrap())).into();
    let expected = [
        "sbatch --parsable --array=1-5:2%2 --dependency=afterany:7:8 job.sh",
        "qsub -t 1,3,5%2 -W 'depend=afterany:7,afteranyarray:8[]' job.sh",
        "qsub -J 1-5:2%2 -W 'depend=afterany:7:8[]' job.sh",
        "qsub -terse -t 1-5:2 -tc 2 -hold_jid 7,8 job.sh",
    ];
    assert_eq!(spelled(&submission), expected);
}

#[test]
fn a_bare_commands_words_cannot_become_code_or_directives() {
    let words = ["./2d sim", "$(reboot)", "a\n#$ -q other"].map(String::from);
    let [.., grid_engine] = spelled(&Submission::new(Work::Command(words.into())));
    let script = "#!/bin/bash\nexec './2d sim' '$(reboot)' 'a''\n''#$ -q other'";
    assert_eq!(
        grid_engine,
        format!("qsub -terse -N dsim -cwd -V -S /bin/bash <<'END'\n{script}\nEND")
    );
}

#[test]
fn tasks_are_cancelled_in_each_ones_notation() {
    let jobs = ["7_3", "8[1-2]", "9"].map(|id| JobRef::parse(id).unwrap());
    let expected = [
        "scancel --verbose 7_3 '8_[1-2]' 9",
        "qdel '7[3]' '8[1]' '8[2]' 9",
        "qdel '7[3]' '8[1-2]' 9",
        "qdel 7.3 8.1-2 9",
    ];
    assert_eq!(everywhere(|system, host| system.cancellation(&jobs, host).to_string()), expected);
}

#[test]
fn the_new_id_is_found_among_a_sites_own_lines() {
    for (scheduler, printed, id) in [
        (Scheduler::Slurm, "3 hours are left\n4711;alpha", "4711"),
        (Scheduler::Slurm, "Submitted batch job 4711 on cluster alpha", "4711"),
        (Scheduler::Pbs, "4711[].head.example.org", "4711[]"),
        (Scheduler::GridEngine, "4711.1-9:2", "4711"),
        (Scheduler::GridEngine, "Your job-array 4711.1-9:1 (\"a\") has been submitted", "4711"),
    ] {
        assert_eq!(batch_system(scheduler).new_id(printed).as_deref(), Some(id));
    }
}

#[test]
fn waiting_outlasts_an_accounting_that_is_not_there_yet() {
    let record = printing("captured/gridengine-8.1.9/qacct-j.txt");
    let late = format!(
        "[ -e \"$0.asked\" ] || {{ : >\"$0.asked\"; echo no file >&2; exit 1; }}\n{record}"
    );
    let fake = FakeHost::new()
        .command("qstat", "echo 'Following jobs do not exist' >&2; exit 1")
        .command("qacct", &late)
        .var("SGE_ROOT", "/nonexistent");
    let outcome = await_end(batch_system(Scheduler::GridEngine), "1", &fake.host).unwrap();
    assert!(matches!(outcome, Outcome::Ended(reading) if reading.runs.len() == 1));
}
