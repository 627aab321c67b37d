//! The command that submitted a job, which Slurm keeps without its quotes.

use jobgauge_model::{Job, MemBasis, base_name};

use super::field;

pub struct SubmitLine<'a> {
    program: &'a str,
    /// Each option without its dashes, and its value.
    options: Vec<(&'a str, &'a str)>,
    /// Words follow the options: a script, a command, or the rest of a value with spaces.
    is_ambiguous: bool,
}

/// An option's long and short names.
pub type Names = (&'static str, char);

/// The options that never take the next word as their value.
#[rustfmt::skip]
const FLAGS: [&str; 31] = [
    "H", "O", "Q", "W", "k", "l", "s", "u", "v", "contiguous", "exact", "exclusive",
    "get-user-env", "hold", "ignore-pbs", "label", "nice", "no-kill", "no-requeue", "no-shell",
    "overcommit", "overlap", "oversubscribe", "parsable", "pty", "quiet", "requeue", "spread-job",
    "verbose", "wait", "x11",
];

impl<'a> SubmitLine<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.split_ascii_whitespace().peekable();
        let program = base_name(words.next()?);
        let mut options = Vec::new();
        while let Some(word) = words.next_if(|word| word.starts_with('-')) {
            let (name, attached) = match word.strip_prefix("--") {
                Some(long) => long.split_once('=').unwrap_or((long, "")),
                None => word[1..].split_at_checked(1)?,
            };
            // What follows is the user's own command.
            if name == "wrap" {
                return Some(Self { program, options, is_ambiguous: false });
            }
            let takes_next = attached.is_empty() && !FLAGS.contains(&name);
            let next = words.next_if(|word| takes_next && !word.starts_with('-'));
            options.push((name, next.unwrap_or(attached)));
        }
        let is_ambiguous = words.any(|word| word.starts_with("--wrap") || word.contains('%'));
        (!field::is_cut(line)).then_some(Self { program, options, is_ambiguous })
    }

    pub fn describe_request(&self, job: &mut Job) {
        let request = &mut job.request;
        request.interactive |= self.program == "salloc" || self.long("pty").is_some();
        if self.long("exclusive") == Some("") {
            request.exclusive = Some(true);
        }
        request.tasks = request.tasks.or_else(|| self.value(("ntasks", 'n'))?.parse().ok());
        let bases = [
            ("mem", MemBasis::Node),
            ("mem-per-cpu", MemBasis::Cpu),
            ("mem-per-gpu", MemBasis::Gpu),
        ];
        let stated = bases.into_iter().find(|(option, _)| self.long(option).is_some());
        request.mem_basis = stated.map(|(_, basis)| basis).or(request.mem_basis);

        if self.value(("gpus", 'G')).is_some() {
            request.gpu_resource = Some("gpus".into());
        } else if self.long("gpus-per-node").is_some() {
            request.gpu_resource = Some("gpus-per-node".into());
        }
        let asks_for_gpus = request.gpu_resource.is_some()
            || self.long("gpus-per-task").is_some()
            || self.long("gres").is_some_and(|gres| gres.contains("gpu"));
        // A site that does not track GPUs shows none, whatever the job had.
        job.allocated.gpus = job.allocated.gpus.filter(|count| *count > 0 || !asks_for_gpus);
    }

    /// A file name, unless a space may have cut it short.
    pub fn path(&self, names: Names) -> Option<&'a str> {
        let path = self.value(names)?;
        let is_last = self.options.last().is_some_and(|(_, value)| *value == path);
        (!(is_last && self.is_ambiguous)).then_some(path)
    }

    fn value(&self, (long, short): Names) -> Option<&'a str> {
        let is_named = |name: &str| name == long || name.chars().eq([short]);
        self.options.iter().rev().find(|(name, _)| is_named(name)).map(|(_, value)| *value)
    }

    fn long(&self, name: &'static str) -> Option<&'a str> {
        self.value((name, '\0'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(line: &str) -> Job {
        let mut job = Job::default();
        job.allocated.gpus = Some(0);
        SubmitLine::parse(line).unwrap().describe_request(&mut job);
        job
    }

    #[test]
    fn options_in_every_spelling() {
        for line in ["sbatch -n4 a.sh", "sbatch -H -n 4 a.sh", "/bin/sbatch --ntasks=4 --wrap a"] {
            assert_eq!(described(line).request.tasks, Some(4), "{line}");
        }
    }

    #[test]
    fn the_scripts_own_arguments_are_not_options() {
        for line in ["sbatch --parsable a.sh -n 4", "sbatch --wrap head -n 4", "srun head -n4"] {
            assert_eq!(described(line).request.tasks, None, "{line}");
        }
    }

    #[test]
    fn sessions_are_interactive() {
        assert!(described("salloc -n1").request.interactive);
        assert!(described("srun --pty python").request.interactive);
        assert!(!described("srun python").request.interactive);
    }

    #[test]
    fn untracked_gpus_are_unknown() {
        assert_eq!(described("sbatch --gpus 8 a.sh").allocated.gpus, None);
    }

    #[test]
    fn a_path_with_a_space_is_not_guessed() {
        let path = |line| SubmitLine::parse(line).unwrap().path(("output", 'o'));
        assert_eq!(path("sbatch -o logs/%j.out a.sh"), Some("logs/%j.out"));
        assert_eq!(path("sbatch -o my logs/%j.out a.sh"), None);
    }
}
