//! Finds the line of a job's output that tells what went wrong.

const LONGEST_QUOTE: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    TimeLimit,
    /// The scheduler's or the kernel's word.
    KilledForMemory,
    /// The program's word.
    RefusedMemory,
    JavaHeapFull,
    DiskFull,
    Segfault,
    NotFound,
    GpuOutOfMemory,
    MissingModule,
    MissingPackage,
    MissingLibrary,
    MissingFile,
    PermissionDenied,
    Licence,
    AnyError,
}

impl Symptom {
    /// In lower case. A line that holds any of them shows the symptom.
    fn phrases(self) -> &'static [&'static str] {
        match self {
            Self::TimeLimit => &["due to time limit", "job killed: walltime"],
            Self::KilledForMemory => &[
                "oom-kill event",
                "oom_kill event",
                "exceeded job memory limit",
                "exceeded memory limit",
                "job killed: mem",
                "job killed: vmem",
            ],
            Self::RefusedMemory => &[
                "cannot allocate memory",
                "cannot allocate vector of size",
                "std::bad_alloc",
                "memoryerror",
                "memory allocation of",
            ],
            Self::JavaHeapFull => &["java.lang.outofmemoryerror"],
            Self::DiskFull => &["no space left on device", "disk quota exceeded"],
            Self::Segfault => &["segmentation fault", "sigsegv"],
            Self::NotFound => &[": not found", "command not found", "bad interpreter", "execve()"],
            Self::GpuOutOfMemory => &[
                "cuda out of memory",
                "cuda error: out of memory",
                "cuda_error_out_of_memory",
                "cudaerrormemoryallocation",
                "hip out of memory",
                "torch.outofmemoryerror",
                "resource_exhausted",
                "oom when allocating tensor",
                "cupy.cuda.memory.outofmemoryerror",
            ],
            Self::MissingModule => &[
                "module(s) are unknown",
                "unable to locate a modulefile",
                "module: command not found",
            ],
            Self::MissingPackage => {
                &["no module named", "there is no package called", "importerror"]
            }
            Self::MissingLibrary => &["error while loading shared libraries", "version `glibc"],
            Self::MissingFile => &["no such file or directory"],
            Self::PermissionDenied => &["permission denied"],
            Self::Licence => {
                &["license checkout failed", "license manager error", "licensing error"]
            }
            Self::AnyError => &["error", "fatal", "exception", "cannot", "failed", "abort"],
        }
    }

    fn shows_in(self, lower_case_line: &str) -> bool {
        let holds = |symptom: Self| symptom.phrases().iter().any(|p| lower_case_line.contains(p));
        match self {
            // These are not mended by requesting more memory.
            Self::RefusedMemory => {
                let is_other = holds(Self::GpuOutOfMemory) || holds(Self::JavaHeapFull);
                holds(self) && !is_other && !lower_case_line.contains("static tls")
            }
            // The launcher's report of an exit code says nothing new.
            Self::AnyError => holds(self) && !lower_case_line.contains("exited with exit code"),
            _ => holds(self),
        }
    }
}

/// The last line that shows the symptom.
pub fn find(output: &str, symptom: Symptom) -> Option<String> {
    output.lines().rev().find(|line| symptom.shows_in(&line.to_ascii_lowercase())).map(quote)
}

/// Which of these a program died of: the last that it printed, and the first listed if a line
/// shows several. What it only warned of, or printed before another fatal error, it survived.
pub fn cause(output: &str, symptoms: &[Symptom]) -> Option<(Symptom, String)> {
    for line in output.lines().rev() {
        let lower = line.to_ascii_lowercase();
        let is_warning = lower.contains("warning") || line.contains(": W ");
        if let Some(symptom) = symptoms.iter().find(|s| !is_warning && s.shows_in(&lower)) {
            return Some((*symptom, quote(line)));
        }
        if is_python_exception(line) {
            break;
        }
    }
    None
}

/// The last line of a traceback, such as `ValueError: bad shape`.
fn is_python_exception(line: &str) -> bool {
    line.split_once(':').is_some_and(|(name, _)| name.ends_with("Error") && !name.contains(' '))
}

pub fn last_line(output: &str) -> Option<String> {
    output.lines().rev().find(|line| !line.trim().is_empty()).map(quote)
}

fn quote(line: &str) -> String {
    // A progress bar redraws its line; only the last state was ever seen.
    let line = line.trim().rsplit('\r').next().unwrap_or_default();
    match line.char_indices().nth(LONGEST_QUOTE) {
        Some((cut, _)) => format!("{}...", &line[..cut]),
        None => line.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_gpu_is_not_a_full_node() {
        let output = "torch.cuda.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB";
        assert_eq!(find(output, Symptom::RefusedMemory), None);
        assert_eq!(find(output, Symptom::GpuOutOfMemory).as_deref(), Some(output));
    }

    #[test]
    fn a_long_line_is_cut_between_characters() {
        let quoted = last_line(&"é".repeat(1000)).unwrap();
        assert_eq!(quoted.chars().count(), LONGEST_QUOTE + "...".len());
    }
}
