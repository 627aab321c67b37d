//! The commands that start a parallel program.

use jobgauge_model::base_name;

use super::names::is_one_of;
use crate::{Command, Word};

/// They start one process for each task or slot, unless they are told otherwise.
const PLAIN: &str = "srun mpirun mpiexec mpiexec.hydra orterun prterun mpirun_rsh";
const OTHERS: &str = "aprun ibrun jsrun mpprun prun gerun mpiexec_mpt mpijob mpiwrapper poe \
    runjob ccc_mprun charmrun oshrun upcrun cafrun horovodrun deepspeed pbsdsh pbs_tmrsh pdsh \
    clush ssh rsh qrsh blaunch";
/// Options of `srun` and `mpirun` that stand alone.
const FLAGS: &str = "-l -u -v -K -O -s --label --exclusive --exact --overlap --unbuffered \
    --verbose --oversubscribe --report-bindings --display-map --tag-output -genvall -envall";

pub struct Launch<'a> {
    pub command: &'a Command,
    pub launcher: &'a Word,
    /// What follows it up to the program.
    options: &'a [Word],
}

impl<'a> Launch<'a> {
    pub fn of(command: &'a Command) -> Option<Self> {
        let at = command.words.iter().position(|word| is_launcher(&word.text))?;
        let rest = &command.words[at + 1..];
        let is_program = |(at, word): (usize, &Word)| {
            let takes_value = |option: &str| {
                option.starts_with('-') && !option.contains('=') && !is_one_of(option, FLAGS)
            };
            let is_value =
                at > 0 && takes_value(&rest[at - 1].text) && !word.text.starts_with("./");
            !word.text.starts_with('-') && !is_value
        };
        let options = &rest[..rest.iter().enumerate().position(is_program).unwrap_or(rest.len())];
        Some(Self { command, launcher: &command.words[at], options })
    }

    pub fn name(&self) -> &'a str {
        self.launcher.base_name()
    }

    /// Its processes are as many as `ranks` says, or else as the job has tasks or slots.
    pub fn is_plain(&self) -> bool {
        let lays_out = "-N --nodes --ntasks-per-node --tasks-per-node -ppn --ppn -perhost -npernode \
            --npernode -pernode --pernode -npersocket --npersocket -hostfile --hostfile -f \
            -machinefile --machinefile -H -host --host -hosts --map-by -map-by --multi-prog \
            -configfile --app -c --cpus-per-task --oversubscribe -oversubscribe -O --overcommit \
            --use-hwthread-cpus";
        let has_layout = self.options.iter().any(|word| {
            let name = word.text.split('=').next().unwrap_or_default();
            let name = name.trim_end_matches(|c: char| c.is_ascii_digit());
            is_one_of(name, lays_out) && (self.ranks().is_none() || !name.contains("file"))
        });
        // A variable may hold any options.
        let next =
            self.command.words.iter().skip_while(|word| word.span != self.launcher.span).nth(1);
        is_one_of(self.name(), PLAIN)
            && !has_layout
            && !next.is_some_and(|w| w.text.starts_with('$'))
    }

    /// The count that `-n` or `-np` gives, and the word that holds it.
    pub fn ranks(&self) -> Option<(&'a str, &'a Word)> {
        self.options.iter().enumerate().find_map(|(at, word)| {
            if is_one_of(&word.text, "-n -np --n --np --ntasks") {
                return self.options.get(at + 1).map(|value| (&*value.text, value));
            }
            let is_count = |rest: &&str| rest.starts_with(|c: char| c == '$' || c.is_ascii_digit());
            let short = word.text.strip_prefix("-n").filter(is_count);
            Some((word.text.strip_prefix("--ntasks=").or(short)?, word))
        })
    }
}

/// Also `mpirun.openmpi`, a site's `mpiwrap`, and a variable such as `$MPIRUN`.
pub fn is_launcher(word: &str) -> bool {
    const LONGEST_NAME: usize = 255;
    let name =
        word[word.ceil_char_boundary(word.len().saturating_sub(LONGEST_NAME))..].to_lowercase();
    let name = base_name(&name);
    is_one_of(name, PLAIN)
        || is_one_of(name, OTHERS)
        || (["mpirun", "mpiexec"].iter().any(|stem| name.contains(stem)) && !name.contains(' '))
        || (name.starts_with('$') && ["srun", "launch", "mpi"].iter().any(|s| name.contains(s)))
}
