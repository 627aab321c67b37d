//! Holds the names that users' scripts rely on to the lists in `tests/interface`.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

/// A listed name that is gone fails, and so does a new one until it is listed.
#[track_caller]
pub fn assert_kept(list: &str, names: impl IntoIterator<Item = String>) {
    let list = format!("tests/interface/{list}.txt");
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(&list);
    let text = fs::read_to_string(&path).expect(&list);
    let listed: BTreeSet<_> = text.lines().map(String::from).collect();
    let names: BTreeSet<_> = names.into_iter().collect();

    let gone: Vec<_> = listed.difference(&names).collect();
    assert!(gone.is_empty(), "users rely on what {list} names, and these are gone: {gone:#?}");

    let new: Vec<_> = names.difference(&listed).collect();
    if env::var_os("JOBGAUGE_PIN").is_some() {
        let lines: Vec<_> = names.iter().map(|name| format!("{name}\n")).collect();
        fs::write(path, lines.concat()).expect(&list);
    } else {
        assert!(new.is_empty(), "not yet in {list}; JOBGAUGE_PIN=1 adds them: {new:#?}");
    }
}
