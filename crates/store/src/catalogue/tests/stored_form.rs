//! What is in data folders must stay readable.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::*;
use crate::Origin;
use crate::catalogue::body::{Packer, Unpacker, to_json};
use crate::catalogue::columns::Columns;

/// A field that is added to the model is added here too. None may be renamed.
const EVERY_FIELD: &str = include_str!("every-field.json");

fn with_every_field() -> Run {
    let packed = Packer::new().unwrap().bytes(EVERY_FIELD.as_bytes()).unwrap();
    Unpacker::new().unwrap().run(&packed).unwrap()
}

#[test]
fn every_field_keeps_its_name_and_spelling() {
    let written: Value = serde_json::from_slice(&to_json(&with_every_field()).unwrap()).unwrap();
    assert_eq!(written, serde_json::from_str::<Value>(EVERY_FIELD).unwrap());
    assert!(!EVERY_FIELD.contains("null"));
}

#[test]
fn the_first_versions_bytes_and_hashes_stay_valid() {
    let run = Unpacker::new().unwrap().run(include_bytes!("version-1.body")).unwrap();
    assert_eq!(run.record.key(), "alpha/4711_3/1767226200");
    assert_eq!(run.verdict.findings[0].fix.request.cpus, Some(64));
    let columns = Columns::of(&run, &jiff::tz::TimeZone::UTC);
    assert_eq!(
        (columns.family, columns.job_hash()),
        (Some(3_993_414_599_049_985_913), -6_073_879_085_690_421_185)
    );
    let dictionary = Sha256::digest(include_bytes!("../body-1.dictionary"));
    assert_eq!(dictionary[..4], [212, 227, 174, 197]);
}

#[test]
fn a_run_comes_back_as_it_was_saved() {
    let (catalogue, _folder) = catalogue();
    let run = Run {
        origin: Origin::Imported,
        kin: Some(i64::MIN),
        is_short: true,
        has_archive: true,
        due: Some(at(5)),
        policy: -7,
        ..with_every_field()
    };
    add(&catalogue, [run.clone()]);
    assert_eq!(Run { saved: None, ..latest(&catalogue, "4711_3") }, run);
}

#[test]
fn a_figure_that_is_not_finite_costs_only_itself() {
    let (catalogue, _folder) = catalogue();
    let mut run = with_every_field();
    run.verdict.efficiency.cpu = Some(f64::INFINITY);
    run.verdict.findings[0].facts[0].value = f64::NAN;
    run.sparks[0].peak = f32::NAN;
    add(&catalogue, [run.clone()]);
    let Run { record, verdict, sparks, .. } = latest(&catalogue, "4711_3");
    assert_eq!((record, verdict.efficiency.cpu), (run.record, None));
    assert!(verdict.findings[0].facts.is_empty() && sparks.is_empty());
}

#[test]
fn a_run_with_a_damaged_body_is_still_listed_judged_and_expired() {
    let (catalogue, _folder) = catalogue();
    add(&catalogue, ["1", "2"].map(|id| Run { due: Some(at(0)), ..run(job(id, 0)) }));
    let damage = "UPDATE bodies SET body = substr(body, 1, 40) WHERE id = 1";
    catalogue.database.write(|sql| sql.script(damage)).unwrap();
    assert_eq!(ids(&matching(&catalogue, Criteria::default())), ["2", "1"]);

    let (due, damage) = crate::with_damage(|| catalogue.due(at(0), 9).unwrap());
    assert!(damage.unwrap().contains("alpha/1"));
    assert_eq!(due[0].record.submit, job("1", 0).submit);
    assert!(due[0].record.ending.remark.as_deref().unwrap().contains("damaged"));
    assert_eq!((due[0].record.key(), &due[1].record), (job("1", 0).key(), &job("2", 0)));
    add(&catalogue, due.iter().map(|run| Run { due: None, ..run.clone() }));
    assert_eq!(catalogue.due(at(0), 9).unwrap(), []);

    catalogue.expire(&[id_of(&due[0]), id_of(&due[1])]).unwrap();
    for table in ["runs", "bodies", "marks", "counts"] {
        let query = format!("SELECT 1 FROM {table}");
        assert!(!catalogue.database.read(|sql| sql.exists(&query, &[])).unwrap(), "{table}");
    }
}
