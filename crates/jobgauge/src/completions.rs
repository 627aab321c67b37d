//! `jobgauge completions`

use clap_complete::Shell;

use crate::console::print;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell
    shell: Shell,
}

const EXAMPLES: &str = "\
Examples:
  jobgauge completions bash > ~/.local/share/bash-completion/completions/jobgauge
  jobgauge completions fish > ~/.config/fish/completions/jobgauge.fish
  jobgauge completions zsh > ~/.zfunc/_jobgauge";

pub fn main(args: &Args, cli: &clap::Command) -> Result<(), String> {
    // clap_complete would offer the hidden commands too, and panics on a closed pipe.
    let shown = cli.get_subcommands().filter(|command| !command.is_hide_set());
    let mut cli = clap::Command::new("jobgauge")
        .version(env!("CARGO_PKG_VERSION"))
        .disable_help_subcommand(true)
        .subcommands(shown.cloned());
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "jobgauge", &mut script);
    print(false, |out, _| out.write_all(&script))
}
