//! Caps on what a command may use, so that a limit that does not hold fails its test.

use std::process::Command;

/// Several times what the slowest refusal takes without optimisation.
const CPU_SECONDS: u32 = 60;
pub const OPEN_FILES: usize = 256;

/// The same command with the same environment, under `ulimit`.
pub fn capped(command: &Command, memory_mib: u32) -> Command {
    let kib = memory_mib << 10;
    let caps = format!("ulimit -d {kib} && ulimit -t {CPU_SECONDS} && ulimit -n {OPEN_FILES}");
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(caps + r#" && exec "$0" "$@""#);
    shell.arg(command.get_program()).args(command.get_args()).env_clear();
    shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    shell
}
