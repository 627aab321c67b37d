//! Keeps the process small.

use std::ops::Range;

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

/// Most of the program's pages that are mapped by now served only to start it. Unmapped, they are
/// the first that the kernel takes when a job needs the room. The others come back as they are used.
#[allow(unsafe_code)]
pub fn let_go_of_code() {
    let mappings = std::fs::read_to_string("/proc/self/smaps").unwrap_or_default();
    for range in unchanged_files(&mappings) {
        let start = std::ptr::without_provenance_mut(range.start);
        // SAFETY: these pages are read-only and equal their file's, from which they are mapped
        // again. No library is unloaded while the agent runs, so the range is still that file's.
        unsafe { libc::madvise(start, range.len(), libc::MADV_DONTNEED) };
    }
}

/// A read-only mapping can have pages of its own too, which the loader has relocated.
fn unchanged_files(smaps: &str) -> Vec<Range<usize>> {
    let (mut ranges, mut candidate) = (Vec::new(), None);
    let address = |hex| usize::from_str_radix(hex, 16).ok();
    for line in smaps.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["Anonymous:", size, _] => ranges.extend(candidate.take().filter(|_| size == "0")),
            [range, "r--p" | "r-xp", _, _, _, path] if !path.starts_with("/dev/") => {
                let ends = range.split_once('-').filter(|_| path.starts_with('/'));
                candidate = ends.and_then(|(start, end)| Some(address(start)?..address(end)?));
            }
            [range, ..] if !range.ends_with(':') => candidate = None,
            _ => {}
        }
    }
    ranges
}

#[test]
fn only_pages_that_their_file_can_give_back_are_let_go() {
    let mapping = |head, own| format!("{head}\nRss:  8 kB\nAnonymous:  {own} kB\nVmFlags: rd\n");
    let smaps = [
        mapping("1000-3000 r-xp 00000000 fe:00 7   /usr/bin/jobgauge", 0),
        mapping("3000-4000 r--p 00002000 fe:00 7   /usr/bin/jobgauge", 4),
        mapping("4000-5000 rw-p 00003000 fe:00 7   /usr/bin/jobgauge", 0),
        mapping("5000-6000 r--p 00000000 00:00 0", 0),
        mapping("6000-7000 r--p 00000000 00:05 9   /dev/nvidia0", 0),
        mapping("7000-8000 r-xp 00000000 00:00 0   [vdso]", 0),
        mapping("8000-a000 r--p 00000000 fe:00 8   /usr/lib/libc.so.6", 0),
    ];
    assert_eq!(unchanged_files(&smaps.concat()), [0x1000..0x3000, 0x8000..0xa000]);
}
