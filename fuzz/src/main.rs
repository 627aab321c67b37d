//! Fuzzes the target in `FUZZ_TARGET`, and without one lists them. Its seeds are first written into
//! the folder `FUZZ_SEEDS`.
#![no_main]

mod extremes;
mod targets;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, process};

use targets::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        process::exit(i32::from(!name.is_empty()))
    })
});

fn sow() {
    let seeds = (TARGET.seeds)(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/..")));
    let Some(folder) = env::var_os("FUZZ_SEEDS") else { return };
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(Path::new(&folder).join(format!("seed-{number}")), seed).expect("FUZZ_SEEDS");
    }
}

libfuzzer_sys::fuzz_target!(init: sow(), |bytes: &[u8]| {
    (TARGET.read)(bytes);
});

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], length: usize, most: usize, chance: u32| {
    let is_turn = chance.is_multiple_of(2);
    match is_turn.then(|| extremes::with_extremes(&bytes[..length], chance as usize)).flatten() {
        Some(changed) if changed.len() <= most => {
            bytes[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(bytes, length, most),
    }
});
