//! The options that PBS's `qsub` and Grid Engine's have in common.

use super::{Invocation, Options, Unsupported};

/// `joined` is the value of `-j` that sends the errors to the output.
pub fn add_streams(
    native: &mut Invocation,
    options: &Options,
    placeholders: &[(char, &str)],
    joined: &str,
) -> Result<(), Unsupported> {
    let (output, error) = (options.output.as_deref(), options.error.as_deref());
    native.option("-o", with_placeholders(output, placeholders)?);
    native.option("-e", with_placeholders(error, placeholders)?);
    native.option("-j", (output.is_some() && error.is_none()).then_some(joined));
    Ok(())
}

pub fn add_mail(native: &mut Invocation, options: &Options) {
    if let Some(mail) = &options.mail {
        native.option("-m", Some(mail.events(["b", "e", "a"]).concat()));
        native.option("-M", mail.address.as_ref());
    }
}

/// A path with another scheduler's words for Slurm's placeholders.
fn with_placeholders(
    path: Option<&str>,
    known: &[(char, &str)],
) -> Result<Option<String>, Unsupported> {
    let Some(path) = path else { return Ok(None) };
    let replaced =
        |path: String, (letter, word): &(char, &str)| path.replace(&format!("%{letter}"), word);
    let path = known.iter().fold(path.into(), replaced);
    match ["%j", "%A", "%a", "%x", "%u"].into_iter().find(|left| path.contains(left)) {
        Some(left) => Err(Unsupported(format!("this scheduler has no {left} for file names"))),
        None => Ok(Some(path)),
    }
}
