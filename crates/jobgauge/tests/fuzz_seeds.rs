//! Keeps the fuzz targets compiling, and their seeds of use, without a fuzzer.
#![cfg(feature = "server")]

#[path = "../../../fuzz/src/targets/mod.rs"]
mod targets;

use std::path::Path;

#[test]
fn every_target_understands_its_seeds() {
    let (project, mut faults) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), Vec::new());
    for target in targets::TARGETS {
        let seeds = (target.seeds)(&project);
        assert!(!seeds.is_empty(), "{}", target.name);
        for seed in seeds.iter().filter(|seed| !(target.read)(seed)) {
            faults.push(format!("{}: {:.80}", target.name, String::from_utf8_lossy(seed)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
