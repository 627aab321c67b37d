//! From a user's name to their mail address.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use jobgauge_model::lock;
use lettre::Address;
use serde::Deserialize;

use crate::config::Addresses;
use crate::setup::read_text;
use crate::{Retry, SendError, SetupError, command};

/// An address in the configuration, with or without a name.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Mailbox(pub(crate) lettre::message::Mailbox);

impl TryFrom<String> for Mailbox {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        let mailbox = text.parse::<lettre::message::Mailbox>().ok();
        let is_plain = |mailbox: &lettre::message::Mailbox| {
            parse(mailbox.email.as_ref()).is_some() && !text.contains(char::is_control)
        };
        mailbox.filter(is_plain).map(Self).ok_or_else(|| {
            format!("{text:?} is not an address like help@example.org or Help <help@example.org>")
        })
    }
}

/// One bare address. What mail allows beyond this (quotes, routes, a leading dash) could be taken
/// for an option, a file or a second recipient on its way.
pub(crate) fn parse(text: &str) -> Option<Address> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "@._+-'=".contains(c);
    (text.chars().all(is_plain) && !text.starts_with('-')).then(|| text.parse().ok())?
}

pub(crate) struct AddressBook {
    config: Addresses,
    timeout: Duration,
    /// The file's entries, and when it was last changed.
    listed: Mutex<(Option<SystemTime>, BTreeMap<String, Address>)>,
}

impl AddressBook {
    pub fn open(config: &Addresses, timeout: Duration) -> Result<Self, SetupError> {
        let book = Self { config: config.clone(), timeout, listed: Mutex::default() };
        book.in_file("")?;
        Ok(book)
    }

    /// What the site wrote down comes first, then what is `known`, then the command and the domain.
    pub fn find(&self, user: &str, known: Option<&str>) -> Result<Address, SendError> {
        if let Some(mailbox) = self.config.users.get(user) {
            return Ok(mailbox.0.email.clone());
        }
        let listed = self.in_file(user).map_err(|error| Retry::Later.because(error))?;
        if let Some(address) = listed.or_else(|| parse(known?)) {
            return Ok(address);
        }
        let domain = self.config.domain.as_ref();
        let at_domain = || parse(&format!("{user}@{}", domain?.get_ref()));
        self.ask(user)?.or_else(at_domain).ok_or_else(|| {
            Retry::Later.because(format_args!("no address for {user:?}; see [notify.addresses]"))
        })
    }

    fn in_file(&self, user: &str) -> Result<Option<Address>, SetupError> {
        let Some(path) = &self.config.file else { return Ok(None) };
        let changed = path.metadata().and_then(|file| file.modified()).ok();
        let mut listed = lock(&self.listed);
        if changed.is_none() || listed.0 != changed {
            *listed = (changed, entries(path, &read_text(path)?)?);
        }
        Ok(listed.1.get(user).cloned())
    }

    fn ask(&self, user: &str) -> Result<Option<Address>, SendError> {
        // A site's script may put the name into a filter or a command line unquoted.
        let is_plain = user.chars().all(|c| c.is_alphanumeric() || "@._-".contains(c));
        let command = self.config.command.split_first();
        let Some((program, args)) = command.filter(|_| is_plain && !user.starts_with('-')) else {
            return Ok(None);
        };
        let later = |cause: String| Retry::Later.because(format_args!("{program}: {cause}"));
        let finished = command::run(Command::new(program).args(args).arg(user), b"", self.timeout)
            .map_err(|error| later(error.to_string()))?;
        match finished.output.lines().next() {
            _ if !finished.status.success() => Err(later(finished.failure())),
            None => Ok(None),
            Some(line) => match parse(line.trim()) {
                None => Err(later(format!("{line:?} is not an address"))),
                address => Ok(address),
            },
        }
    }
}

/// A name and an address a line, in either order, as in an aliases file or a spreadsheet's export.
fn entries(path: &Path, text: &str) -> Result<BTreeMap<String, Address>, SetupError> {
    let (mut entries, mut heading) = (BTreeMap::new(), None);
    for (line, number) in text.lines().zip(1..) {
        let words = line.split('#').next().unwrap_or_default();
        let words = words.split(|c: char| c.is_whitespace() || ",;:\"".contains(c));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let fault = || {
            SetupError::new(
                path,
                Some(number),
                "expected a user's name and an address, and no more",
            )
        };
        let entry = |user: &str, address| Some((user.to_owned(), parse(address)?));
        match words[..] {
            [] => {}
            _ if entries.is_empty() && !line.contains('@') => heading = heading.or(Some(fault())),
            [a, b] => entries.extend([entry(a, b).or_else(|| entry(b, a)).ok_or_else(fault)?]),
            _ => return Err(fault()),
        }
    }
    heading.filter(|_| entries.is_empty()).map_or(Ok(entries), Err)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(table: &str, user: &str, known: Option<&str>) -> Result<String, Retry> {
        let book = AddressBook::open(&toml::from_str(table).unwrap(), Duration::from_secs(60));
        book.unwrap().find(user, known).map(|at| at.to_string()).map_err(|error| error.retry)
    }

    #[test]
    fn the_sources_are_tried_in_order() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "a a@file.org\nb b@file.org\n").unwrap();
        let table = format!(
            r#"users = {{ a = "A <a@table.org>" }}
            file = {:?}
            command = ["sh", "-c", "case $0 in c|d) echo $0@command.org;; f) exit 1;; esac"]
            domain = "domain.org""#,
            file.path()
        );
        for (user, source) in [("a", "table"), ("b", "file"), ("c", "known")] {
            assert_eq!(find(&table, user, Some("c@known.org")), Ok(format!("{user}@{source}.org")));
        }
        assert_eq!(find(&table, "d", None), Ok("d@command.org".into()));
        assert_eq!(find(&table, "e", None), Ok("e@domain.org".into()));
        assert_eq!(find(&table, "f", None), Err(Retry::Later));
    }

    #[test]
    fn a_name_never_becomes_another_recipient_or_an_option() {
        let table = "domain = 'example.org'\ncommand = ['false']";
        for user in ["a,b", "a\nBcc: b@x.org", "<b@x.org>", "-oQ", "a b", "|cat", "b%x.org", "*"] {
            let book = AddressBook::open(&toml::from_str(table).unwrap(), Duration::from_secs(60));
            let error = book.unwrap().find(user, Some(user)).unwrap_err();
            assert!(error.cause.starts_with("no address"), "{user}: {error}");
        }
        for user in ["b@x.org", "jörg", ""] {
            assert_eq!(find("domain = 'example.org'", user, None), Err(Retry::Later), "{user}");
        }
    }

    #[test]
    fn a_file_may_be_an_export_and_a_bad_line_is_named() {
        let read = |text| entries("list".as_ref(), text).map_err(|error| error.to_string());
        let clean = read("al al@x.org\nbo bo@x.org").unwrap();
        assert_eq!(read("Our users\nMail;User\n\"al@x.org\";al\n\nbo: bo@x.org # Bo"), Ok(clean));
        assert!(read("al al@x.org\nbo bo.x.org").unwrap_err().starts_with("list:2: "));
        assert!(read("al al.x.org").unwrap_err().starts_with("list:1: "));
    }
}
