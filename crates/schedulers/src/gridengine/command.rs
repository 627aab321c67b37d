//! Grid Engine's commands, and the settings that they print.

use crate::{AskError, Host};

/// Tells commands that belong to no cell from those that fail.
pub fn run(program: &str, args: &[&str], host: &Host) -> Result<String, AskError> {
    const NO_CELL: [&str; 3] =
        ["unable to read qmaster name", "cell directory", "variable SGE_ROOT"];
    host.run(program, args).map_err(|error| error.not_set_up_if(&NO_CELL))?.into_text()
}

/// Some of the cell's settings, if it tells them.
pub fn qconf(args: &[&str], host: &Host) -> Option<String> {
    host.run("qconf", args).ok()?.into_text().ok()
}

/// From lines of `name  value`, as `qconf` prints them.
pub fn setting<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut pairs = text.lines().filter_map(|line| line.split_once(char::is_whitespace));
    pairs.find(|(key, _)| *key == name).map(|(_, value)| value.trim())
}
