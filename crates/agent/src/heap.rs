//! Keeps the allocator small.

/// glibc would give each thread a heap of its own, with 64 MiB of address space, which Grid Engine
/// counts as the job's, and with free pages that no other thread can use.
#[allow(unsafe_code)]
pub fn share_one_heap() {
    // SAFETY: it only sets a tunable of the allocator, and takes no pointer.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
}
