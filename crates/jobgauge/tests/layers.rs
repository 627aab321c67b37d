//! Which crate imports which, as ARCHITECTURE.md has it, and which files may be unsafe.

use std::collections::BTreeSet;
use std::path::Path;

/// Each crate, and all that it imports.
const IMPORTS: &[(&str, &str)] = &[
    ("model", ""),
    ("client", ""),
    ("schedulers", "model"),
    ("probe", "model"),
    ("recording", "model"),
    ("analysis", "model"),
    ("clustercockpit", "model"),
    ("prometheus", "model"),
    ("study", "model"),
    ("ledger", "model"),
    ("demo", "model"),
    ("render", "model study ledger"),
    ("notify", "model analysis render"),
    ("calibrate", "model probe"),
    ("scripts", "model schedulers"),
    ("store", "model ledger"),
    ("agent", "model probe recording client"),
    ("site", "model schedulers recording analysis clustercockpit prometheus scripts ledger notify"),
    ("identity", "model site"),
    ("monitor", "model schedulers analysis clustercockpit prometheus site store ledger notify"),
    (
        "server",
        "model recording analysis render clustercockpit site store monitor study identity ledger notify",
    ),
];

/// The workspace denies `unsafe`, and only these may allow it again.
const UNSAFE: [&str; 8] = [
    "agent/src/command/inherited.rs",
    "agent/src/command/reap.rs",
    "agent/src/command/signals.rs",
    "agent/src/footprint.rs",
    "calibrate/src/arrays.rs",
    "calibrate/src/kernels/mod.rs",
    "probe/src/gpus/nvidia.rs",
    "probe/src/numa.rs",
];

#[test]
fn unsafe_code_stays_in_its_few_files() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut paths = Vec::new();
    for folder in crates.read_dir().unwrap().flatten().map(|folder| folder.path()) {
        let manifest = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        assert!(manifest.contains("[lints]\nworkspace = true"), "{folder:?} has its own lints");
        paths.push(folder.join("src"));
    }
    while let Some(path) = paths.pop() {
        paths.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        let allows = std::fs::read_to_string(&path).is_ok_and(|text| text.contains("unsafe_code"));
        assert!(
            !allows || UNSAFE.iter().any(|file| path.ends_with(file)),
            "{path:?} is not listed"
        );
    }
}

#[test]
fn crates_import_exactly_what_is_listed() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for folder in crates.read_dir().unwrap().flatten().filter(|f| f.file_name() != "jobgauge") {
        let listed = IMPORTS.iter().find(|(name, _)| folder.file_name() == *name);
        let (name, expected) = listed.unwrap_or_else(|| panic!("{folder:?} is not listed"));
        let manifest = std::fs::read_to_string(folder.path().join("Cargo.toml")).unwrap();
        let manifest: toml::Table = manifest.parse().unwrap();
        let imports = manifest["dependencies"].as_table().unwrap().keys();
        let imports: BTreeSet<_> = imports.filter_map(|it| it.strip_prefix("jobgauge-")).collect();
        let expected: BTreeSet<_> = expected.split_whitespace().collect();
        assert_eq!(imports, expected, "the imports of {name}");
    }
}
