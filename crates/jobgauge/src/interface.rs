//! Pins the commands and flags. Only from in here can their hidden aliases be seen.

#[path = "../tests/common/pinned.rs"]
mod pinned;

use clap::{Arg, Command, CommandFactory};

#[test]
fn the_interface_keeps_its_commands_and_flags() {
    pinned::assert_kept("commands", names("jobgauge", &crate::Cli::command()));
}

fn names(path: &str, command: &Command) -> Vec<String> {
    let own = command.get_arguments().flat_map(spellings).map(|it| format!("{path} {it}"));
    let below = command.get_subcommands().filter(|it| !it.is_hide_set()).flat_map(|it| {
        let verbs = it.get_all_aliases().chain([it.get_name()]);
        verbs.flat_map(move |verb| names(&format!("{path} {verb}"), it))
    });
    own.chain(below).chain([path.into()]).collect()
}

fn spellings(arg: &Arg) -> Vec<String> {
    let name = arg.get_long().map_or_else(|| "ARGUMENT".into(), |long| format!("--{long}"));
    let aliases = arg.get_all_aliases().into_iter().flatten().map(|alias| format!("--{alias}"));
    let short = arg.get_short().map(|short| format!("-{short}"));
    let variable = arg.get_env().map(|variable| format!("${}", variable.display()));
    let choices = arg.get_possible_values().into_iter().filter(|_| arg.get_action().takes_values());
    let choices = choices.map(|choice| format!("{name} {}", choice.get_name()));
    aliases.chain(short).chain(variable).chain(choices).chain([name.clone()]).collect()
}
