//! Passwords and tokens, which the configuration only points to.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::read_settings;

/// The file's first line. An error names the file.
pub fn read_secret(file: &Path) -> io::Result<String> {
    let read = File::open(file).and_then(read_settings).and_then(|text| first_line(&text));
    read.map_err(|cause| io::Error::new(cause.kind(), format!("{}: {cause}", file.display())))
}

/// From the file or, without one, from the variable.
pub fn find_secret(file: Option<&Path>, variable: &str) -> io::Result<Option<String>> {
    match file {
        Some(file) => read_secret(file).map(Some),
        None => Ok(std::env::var(variable).ok().filter(|secret| !secret.is_empty())),
    }
}

fn first_line(text: &str) -> io::Result<String> {
    let line = text.trim_start_matches('\u{feff}').lines().next().filter(|line| !line.is_empty());
    line.map(String::from).ok_or(io::Error::new(ErrorKind::InvalidData, "its first line is empty"))
}

#[test]
fn a_secret_is_the_first_line_with_its_spaces() {
    assert_eq!(first_line("\u{feff} open sesame\r\nuntil May\r\n").unwrap(), " open sesame");
    assert!(first_line("\nsesame").is_err() && first_line("").is_err());
}
