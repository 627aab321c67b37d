//! Whether the engines of `[storage]` answer, and which server has which duty.

use std::path::Path;

use jobgauge_site::Config;
use jobgauge_store::{Format, Inspection, Part};

use super::Checks;

const REMEDY: &str = "start it, or correct its URL and password in [storage]";

/// `None` where there is nothing to open yet, or it cannot be read as it is.
pub(super) fn open(folder: &Path, config: &Config, checks: &mut Checks) -> Option<Inspection> {
    let engines = jobgauge_monitor::engines(config);
    let engines = engines.map_err(|error| checks.fail("storage", error, REMEDY)).ok()?;
    let has_engine = Part::ALL.iter().any(|part| engines.of(*part).is_some());
    if !has_engine && !folder.join("catalogue.sqlite").exists() {
        return None;
    }
    let (check, remedy) = match has_engine {
        true => ("storage", REMEDY),
        false => (
            "data",
            "run as the folder's owner, with the jobgauge that wrote it; restore it if it is damaged",
        ),
    };
    let found = Inspection::of(folder, &engines);
    let found = found.map_err(|error| checks.fail(check, error, remedy)).ok()?;
    let store = &found.store;
    for part in Part::ALL {
        let Some(engine) = store.engine_of(part) else { continue };
        match store.check(part) {
            Ok(()) => checks.pass(part.id(), format!("{engine} answers")),
            Err(error) => checks.fail(part.id(), error, REMEDY),
        }
    }
    if found.format == Format::Earlier {
        let remedy = "back it up, then start the server, which brings it up to date";
        checks.warn("format", "the catalogue is an earlier jobgauge's", remedy);
    }
    if found.format != Format::Current {
        return None;
    }
    for (duty, holder) in store.catalogue.leases().unwrap_or_default() {
        checks.pass("duty", format!("{duty}: {holder}"));
    }
    Some(found)
}
