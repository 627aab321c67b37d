//! Each target gives any bytes to a reader, and what it read to the code behind it. A panic, an
//! overflow, a hang or a flood of memory is a find.
//!
//! The workspace's test `fuzz_seeds` compiles these files too, and so keeps them working.

mod answers;
mod files;
mod proc;
mod records;
mod samples;
mod scripts;
mod words;

use std::path::Path;

use jiff::Timestamp;
use jobgauge_render::text::Terminal;

pub struct Target {
    pub name: &'static str,
    /// Whether it understood anything.
    pub read: fn(&[u8]) -> bool,
    /// Given the project's folder. All of them are understood.
    pub seeds: fn(&Path) -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 16] = [
    records::SLURM,
    records::PBS,
    records::GRID_ENGINE,
    records::RECORDING,
    records::ARCHIVE,
    records::UPDATE,
    answers::ANSWERS,
    scripts::SCRIPT,
    samples::LINE_PROTOCOL,
    samples::WIRE,
    samples::MESSAGES,
    samples::PACK,
    words::WORDS,
    words::TABLE,
    words::CONFIG,
    proc::PROC,
];

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);
const TERMINAL: Terminal = Terminal { width: 100, colour: true, unicode: true };
