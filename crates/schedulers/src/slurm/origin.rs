//! A job's script and submit line: from the controller, which forgets them some minutes after
//! the end, and from the database.

use jobgauge_model::{Job, base_name};

use super::id::Id;
use crate::{Host, MOST_SCRIPT_BYTES, Origin};

pub fn origin(job: &Job, host: &Host) -> Origin {
    // What parses starts with a digit, so it cannot be taken for an option.
    let Some(_) = Id::parse(&job.id) else { return Origin::default() };
    let ask = |program, args: &[&str]| host.run_bytes(program, args, MOST_SCRIPT_BYTES).ok();
    let of_job = format!("--jobs={}", job.id);
    let stored = || {
        let listing = ask("sacct", &["--batch-script", &of_job])?;
        // A heading and a rule come first, and a line break is added.
        let script = listing.splitn(3, |byte| *byte == b'\n').nth(2)?;
        Some(script.strip_suffix(b"\n").unwrap_or(script).to_vec())
    };
    // `sbatch` takes nothing else, and a refusal ends with status 0.
    let is_script = |text: &Vec<u8>| text.starts_with(b"#!");
    // Only the controller keeps bytes that are not UTF-8.
    let held = ask("scontrol", &["write", "batch_script", &job.id, "-"]).filter(is_script);
    let script = held.or_else(stored).filter(is_script);

    let line = ask("sacct", &["-nPX", "--format=SubmitLine", &of_job]).unwrap_or_default();
    let line = String::from_utf8(line).unwrap_or_default();
    let (program, arguments) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
    let is_sbatch = base_name(program) == "sbatch";
    Origin { script, arguments: is_sbatch.then(|| arguments.into()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::FakeHost;

    fn origin_with(sacct: &str, scontrol: &str) -> Origin {
        let fake = FakeHost::new().command("sacct", sacct).command("scontrol", scontrol);
        origin(&Job { id: "7".into(), ..Job::default() }, &fake.host)
    }

    #[test]
    fn a_stored_script_comes_as_sacct_prints_it() {
        let sacct = r#"case $1 in
            --batch-script) printf 'Batch Script for 7\n-----\n#!/bin/sh\n# \351\n\n' ;;
            *) echo /usr/bin/sbatch -c 4 job.sh ;; esac"#;
        let Origin { script, arguments } = origin_with(sacct, "exit 1");
        assert_eq!(script.unwrap(), b"#!/bin/sh\n# \xe9\n");
        assert_eq!(arguments.unwrap(), "-c 4 job.sh");
    }

    #[test]
    fn without_a_database_the_controller_is_asked() {
        let origin = origin_with("exit 1", "echo '#!/bin/sh'");
        assert_eq!(origin, Origin { script: Some(b"#!/bin/sh\n".into()), arguments: None });
    }
}
