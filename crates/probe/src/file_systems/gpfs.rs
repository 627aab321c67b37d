//! GPFS (Storage Scale), which tells its counters only to root, through `mmpmon`.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use jobgauge_model::{Obstacle, text};

use super::MountUse;
use crate::{Root, own_user};

const MMPMON: &str = "usr/lpp/mmfs/bin/mmpmon";
/// A file system takes about 200 bytes.
const MOST_OUTPUT: u64 = 1 << 20;

pub fn is_installed(root: &Root) -> bool {
    root.has(MMPMON)
}

/// Starts a process, and kills it at the deadline.
pub fn read(root: &Root, deadline: Duration) -> Result<Vec<MountUse>, Obstacle> {
    if !is_installed(root) {
        return Err(Obstacle::Absent);
    }
    let answer = ask(root, deadline)?;
    if !answer.contains("_fs_io_s_") {
        // To root it says nothing only while its daemon is down.
        let is_root = own_user() == 0;
        return Err(if is_root { Obstacle::Hung } else { Obstacle::Forbidden });
    }
    Ok(answer.lines().filter_map(mount).collect())
}

fn ask(root: &Root, deadline: Duration) -> Result<String, Obstacle> {
    let mut command = Command::new(root.path(MMPMON));
    command.args(["-p", "-s"]).env_remove("JOBGAUGE_TOKEN");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|_| Obstacle::Forbidden)?;
    if let Some(mut input) = child.stdin.take() {
        // If it has ended already, its silence tells.
        let _ = input.write_all(b"once fs_io_s\n");
    }
    let ((reply, answer), output) = (mpsc::channel(), child.stdout.take());
    // Without a thread, `reply` is dropped and there is no answer.
    let _ = std::thread::Builder::new().spawn(move || {
        let mut text = String::new();
        output?.take(MOST_OUTPUT).read_to_string(&mut text).ok()?;
        reply.send(text).ok()
    });
    let answer = answer.recv_timeout(deadline);
    let _ = child.kill().and_then(|()| child.wait());
    answer.map_err(|_| Obstacle::Hung)
}

/// After its first word, a line is pairs of a key and a value.
fn mount(line: &str) -> Option<MountUse> {
    let words: Vec<_> = line.strip_prefix("_fs_io_s_")?.split_ascii_whitespace().collect();
    let value = |key: &str| words.chunks(2).find(|pair| pair[0] == key)?.get(1).copied();
    let number = |key: &str| value(key)?.parse::<u64>().ok();
    number("_rc_").filter(|status| *status == 0)?;
    Some(MountUse {
        mount: text!("{} {}", value("_cl_")?, value("_fs_")?),
        bytes_read: number("_br_")?,
        bytes_written: number("_bw_")?,
        // Opens, listings and updates of inodes.
        metadata_calls: ["_oc_", "_dir_", "_iu_"]
            .into_iter()
            .try_fold(0_u64, |sum, key| sum.checked_add(number(key)?))?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file_systems::figures;
    use crate::testing::tree;

    fn with_stand_in(body: &str, deadline: Duration) -> Result<Vec<MountUse>, Obstacle> {
        let (_folder, root) = tree(&[("usr/lpp/mmfs/bin/source", &format!("#!/bin/sh\n{body}\n"))]);
        // Written by another process: a sibling test's fork could inherit our open file.
        let files = [root.path("usr/lpp/mmfs/bin/source"), root.path(MMPMON)];
        assert!(Command::new("install").args(files).status().unwrap().success());
        read(&root, deadline)
    }

    #[test]
    fn each_file_system_that_answers_counts() {
        let body = r#"read request; [ "$* $request" = "-p -s once fs_io_s" ] || exit 1
            node='_fs_io_s_ _n_ 10.0.0.1 _nn_ n1'
            echo $node _rc_ 0 _t_ 1750000000 _tu_ 5 _cl_ alpha _fs_ work _d_ 4 \
                _br_ 700 _bw_ 800 _oc_ 1 _cc_ 9 _rdc_ 9 _wc_ 9 _dir_ 2 _iu_ 3
            echo $node _rc_ 1 _t_ 1750000000 _tu_ 5 _cl_ - _fs_ -"#;
        let mounts = with_stand_in(body, Duration::from_secs(60)).unwrap();
        assert_eq!(figures(&mounts), [[700, 800, 6]]);
    }

    #[test]
    fn one_that_hangs_is_killed() {
        let answer = with_stand_in("exec sleep 600", Duration::from_millis(50));
        assert_eq!(answer, Err(Obstacle::Hung));
    }
}
