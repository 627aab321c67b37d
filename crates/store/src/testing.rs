//! Runs this crate's tests on real servers in place of files, where the environment names them.
//! `tests/system/engines` does that.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use crate::Address;

pub fn postgres_for(path: &Path) -> Option<Address> {
    address("JOBGAUGE_TEST_CATALOGUE", path)
}

pub fn victoria_for(path: &Path) -> Option<Address> {
    address("JOBGAUGE_TEST_SAMPLES", path)
}

pub fn bucket_for(path: &Path) -> Option<Address> {
    address("JOBGAUGE_TEST_ARCHIVES", path)
}

/// The URL ends where a name of the test's own follows: a schema, a site or a prefix.
fn address(variable: &str, path: &Path) -> Option<Address> {
    let name = BuildHasherDefault::<DefaultHasher>::default().hash_one(path);
    Some(Address { url: format!("{}t{name:x}", std::env::var(variable).ok()?), password: None })
}
