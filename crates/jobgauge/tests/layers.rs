//! Which crate may import which, as ARCHITECTURE.md has it.

use std::path::Path;

/// Each crate, and its imports beside `model`.
const ALLOWED: &[(&str, &str)] = &[
    ("model", ""),
    ("schedulers", ""),
    ("probe", ""),
    ("recording", ""),
    ("analysis", ""),
    ("clustercockpit", ""),
    ("prometheus", ""),
    ("study", ""),
    ("client", ""),
    ("ledger", ""),
    ("demo", ""),
    ("render", "study ledger"),
    ("notify", "analysis render"),
    ("calibrate", "probe"),
    ("scripts", "schedulers"),
    ("store", "ledger"),
    ("agent", "probe recording client"),
    (
        "site",
        "schedulers recording analysis render clustercockpit prometheus scripts ledger notify",
    ),
    ("identity", "site"),
    ("monitor", "schedulers recording analysis clustercockpit prometheus site store ledger notify"),
    (
        "server",
        "recording analysis render clustercockpit site store monitor study identity ledger notify",
    ),
];

#[test]
fn crates_import_only_what_they_may() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for folder in crates.read_dir().unwrap().flatten().filter(|f| f.file_name() != "jobgauge") {
        let listed = ALLOWED.iter().find(|(name, _)| folder.file_name() == *name);
        let (name, allowed) = listed.unwrap_or_else(|| panic!("{folder:?} is not listed"));
        let manifest = std::fs::read_to_string(folder.path().join("Cargo.toml")).unwrap();
        let manifest: toml::Table = manifest.parse().unwrap();
        let imports = manifest["dependencies"].as_table().unwrap().keys();
        for import in imports.filter_map(|import| import.strip_prefix("jobgauge-")) {
            let is_allowed = import == "model" || allowed.split(' ').any(|one| one == import);
            assert!(is_allowed, "{name} may not import {import}");
        }
    }
}
