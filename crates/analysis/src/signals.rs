//! Linux's signals, as numbered on x86, Arm and POWER.

pub const SIGILL: u8 = 4;
pub const SIGABRT: u8 = 6;
pub const SIGBUS: u8 = 7;
pub const SIGFPE: u8 = 8;
pub const SIGKILL: u8 = 9;
pub const SIGUSR1: u8 = 10;
pub const SIGSEGV: u8 = 11;
pub const SIGUSR2: u8 = 12;
pub const SIGPIPE: u8 = 13;
pub const SIGTERM: u8 = 15;
pub const SIGXCPU: u8 = 24;
pub const SIGXFSZ: u8 = 25;

/// `SIGSEGV`, or `signal 40` for one without a name.
pub fn name(signal: u8) -> String {
    const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM \
        STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
    match signal.checked_sub(1).and_then(|index| NAMES.split(' ').nth(index.into())) {
        Some(name) => format!("SIG{name}"),
        None => format!("signal {signal}"),
    }
}

#[test]
fn names_match_numbers() {
    assert_eq!(
        [SIGSEGV, SIGXFSZ, 0, 40].map(name),
        ["SIGSEGV", "SIGXFSZ", "signal 0", "signal 40"]
    );
}
