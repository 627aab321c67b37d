//! A command that prints somebody's quotas.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::Holder;

const PLACES: [&str; 2] = ["{user}", "{project}"];
const LONGEST_NAME: usize = 255;

/// One `[[quota]]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct QuotaCommand {
    #[serde(deserialize_with = "words")]
    command: Vec<String>,
}

impl QuotaCommand {
    /// For a site that names none. A project is taken to be the group of its name.
    pub fn usual(has_quota_tools: bool, lustre_mounts: &[&str]) -> Vec<Self> {
        let of = |words: &[&str]| Self { command: words.iter().map(|&word| word.into()).collect() };
        let mut commands = Vec::new();
        for (option, place) in ["-u", "-g"].into_iter().zip(PLACES) {
            let tools = of(&["quota", "--show-mntpoint", option, place]);
            commands.extend(has_quota_tools.then_some(tools));
            let lustre = |mount: &&str| of(&["lfs", "quota", option, place, mount]);
            commands.extend(lustre_mounts.iter().map(lustre));
        }
        commands
    }

    /// The program and its arguments. `None` if it is not for this kind of holder, or if the name
    /// could pass for an option or a path: job records, and so their owners, choose it.
    pub fn words_for(&self, holder: &Holder) -> Option<Vec<String>> {
        let (place, name) =
            (PLACES[usize::from(matches!(holder, Holder::Project(_)))], holder.name());
        let is_plain = name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || "_-.@".contains(c))
            && name.len() <= LONGEST_NAME;
        (is_plain && self.command.iter().any(|word| word.contains(place)))
            .then(|| self.command.iter().map(|word| word.replace(place, name)).collect())
    }
}

fn words<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let words = Vec::<String>::deserialize(from)?;
    let is_in = |words: &[String], place: &str| words.iter().any(|word| word.contains(place));
    let (program, arguments) = words.split_at(words.len().min(1));
    if PLACES.iter().filter(|place| is_in(arguments, place)).count() != 1 || is_in(program, "{") {
        return Err(Error::custom(
            "give a program and its arguments, with either {user} or {project} among them, \
             like [\"lfs\", \"quota\", \"-u\", \"{user}\", \"/scratch\"]",
        ));
    }
    Ok(words)
}
