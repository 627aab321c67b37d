//! What this process was started with and then changed, given back to the command.

use std::io;
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use jobgauge_probe::Pid;
use nix::sys::signal::{SigSet, SigmaskHow, Signal};

#[derive(Clone, Copy)]
pub struct Inherited {
    mask: SigSet,
    ignores_children: bool,
}

impl Inherited {
    /// Blocks every signal, and makes sure that our children can be waited for.
    pub fn take_over() -> io::Result<Self> {
        let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        Ok(Self { mask, ignores_children: set_ignored(libc::SIGCHLD, false) })
    }

    #[allow(unsafe_code)]
    pub fn spawn(self, mut command: Command) -> io::Result<Pid> {
        let restore = move || {
            // SIGKILL is the one way to end the command that we could not pass on.
            nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
            set_ignored(libc::SIGCHLD, self.ignores_children);
            set_ignored(libc::SIGPIPE, IGNORED_SIGPIPE.load(Relaxed));
            for (descriptor, _) in (0..).zip(&CLOSED).filter(|(_, closed)| closed.load(Relaxed)) {
                // It is the runtime's /dev/null, which nothing uses before the exec.
                nix::unistd::close::<RawFd>(descriptor)?;
            }
            Ok(self.mask.thread_set_mask()?)
        };
        // SAFETY: `restore` only makes system calls; it neither allocates nor takes a lock.
        let child = unsafe { command.pre_exec(restore).spawn() }?;
        Ok(Pid(child.id().cast_signed()))
    }
}

// Before `main`, Rust's runtime ignores SIGPIPE and opens /dev/null for any closed standard stream.
static IGNORED_SIGPIPE: AtomicBool = AtomicBool::new(false);
static CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

// SAFETY: the C library calls each function in this section once, before the runtime starts, and
// this one needs nothing of the runtime.
#[allow(unsafe_code)]
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = note_what_the_runtime_changes;

#[allow(unsafe_code)]
extern "C" fn note_what_the_runtime_changes() {
    IGNORED_SIGPIPE.store(set_ignored(libc::SIGPIPE, true), Relaxed);
    for (descriptor, closed) in (0..).zip(&CLOSED) {
        // SAFETY: F_GETFD only asks, and takes no pointer.
        closed.store(unsafe { libc::fcntl(descriptor, libc::F_GETFD) } == -1, Relaxed);
    }
}

/// Gives whether it was ignored before.
#[allow(unsafe_code)]
fn set_ignored(signal: libc::c_int, ignored: bool) -> bool {
    let action = if ignored { libc::SIG_IGN } else { libc::SIG_DFL };
    // SAFETY: neither action runs any code of ours.
    unsafe { libc::signal(signal, action) == libc::SIG_IGN }
}
