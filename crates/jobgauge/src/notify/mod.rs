//! `jobgauge notify`

mod accounting;
mod hook;
mod sent;
#[cfg(feature = "server")]
mod stored;
mod verdict;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use jobgauge_model::Evidence;
use jobgauge_notify::{Message, Notifier, TEMPLATES};
use jobgauge_render::text::harmless;
use jobgauge_site::Config;

use crate::console::{complain, unless_closed};
use crate::folders;
use crate::options::Site;

#[cfg(feature = "server")]
const DATA_HELP: &str = "Read a server's data folder and use its outbox, and ask no scheduler";

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
#[cfg_attr(feature = "server", command(mut_arg("data", |data| data.help(DATA_HELP))))]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    /// Print the digests that are due, and send and remember nothing
    #[arg(long)]
    dry_run: bool,

    /// As --dry-run, but whatever the day, the cool-downs and what users were told before
    #[arg(long)]
    preview: bool,

    /// Only these users' digests
    #[arg(short, long, value_delimiter = ',')]
    user: Vec<String>,

    /// How to print the digests; html goes with --dry-run or --preview
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// Read this file, folder or - (standard input) instead of asking the scheduler; repeatable
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,

    /// Jobs that ended at or after this time, such as 2026-03-01 or 30d [default: notify.look_back,
    /// or else 7d when the scheduler is asked]
    #[arg(long, value_name = "TIME")]
    since: Option<String>,

    /// Where to remember what was sent [default: notify.state_file, or else
    /// /var/lib/jobgauge/notify.json for root and ~/.local/state/jobgauge/notify.json for others]
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,

    #[cfg(feature = "server")]
    #[command(flatten)]
    data: crate::data_folder::Data,

    #[command(flatten)]
    site: Site,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Adds the verdict to the end-of-job mail: for Slurm's MailProg, Grid Engine's mailer and the
    /// PBS epilogue
    Hook(hook::Args),
    /// Lists the built-in templates, or writes them into a folder for editing
    Templates {
        /// Files that are there already are kept
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Html,
}

/// Ends with status 1 if a message could not be delivered.
pub fn main(args: &Args) -> Result<ExitCode, String> {
    crate::log::warnings_only();
    match &args.action {
        Some(Action::Hook(hook)) => return Ok(hook::main(hook)),
        Some(Action::Templates { folder }) => {
            return write_templates(folder.as_deref()).map(|()| ExitCode::SUCCESS);
        }
        None => {}
    }
    let config = args.site.config()?;
    let notifier = open(&config)?;
    if args.sends() && !config.notify.is_on() {
        return Err("notifications are off: the configuration has no [notify.smtp], \
            notify.sendmail or [notify.webhook]; --dry-run needs none"
            .into());
    }
    if args.sends() && args.format == Format::Html {
        return Err("--format html goes with --dry-run or --preview".into());
    }
    if !config.notify.has_policies() {
        complain("the configuration has no [[notify.policy]], so nobody gets a digest");
    }
    #[cfg(feature = "server")]
    if args.data.is_given() && args.from.is_empty() && args.state.is_none() {
        return stored::notify(args, config);
    }
    accounting::notify(args, &config, &notifier)
}

pub fn open(config: &Config) -> Result<Notifier, String> {
    Notifier::open(&config.notify, config.server.url.as_deref()).map_err(|error| error.to_string())
}

impl Args {
    fn sends(&self) -> bool {
        !self.dry_run && !self.preview
    }

    /// Prints what would be sent.
    fn show(&self, notifier: &Notifier, messages: &[Message]) -> Result<(), String> {
        if messages.is_empty() {
            complain("no digest is due");
        }
        let redirect_to = notifier.redirect_to();
        if let Some(staff) = &redirect_to {
            complain(&format!("redirect_to is set, so mail goes to {staff} and not to users"));
        }
        let addressed = |message: &Message| Message {
            address: notifier.address(&message.user, message.address.as_deref()).ok(),
            ..message.clone()
        };
        let (messages, out): (Vec<_>, _) =
            (messages.iter().map(addressed).collect(), &mut io::stdout().lock());
        unless_closed(match self.format {
            Format::Text => messages
                .iter()
                .try_for_each(|message| write_text(out, message, redirect_to.as_deref())),
            Format::Html => {
                messages.iter().flat_map(|m| &m.html).try_for_each(|h| writeln!(out, "{h}"))
            }
            Format::Json => {
                writeln!(
                    out,
                    "{:#}",
                    serde_json::json!({ "schema": 1, "redirect_to": redirect_to, "messages": messages })
                )
            }
        })
    }
}

fn write_text(
    out: &mut impl Write,
    message: &Message,
    redirect_to: Option<&str>,
) -> io::Result<()> {
    if let Some((staff, own)) = redirect_to.zip(message.address.as_ref()) {
        return writeln!(
            out,
            "To: {staff}\nSubject: [for {own}] {}\n\n{}",
            message.subject, message.text
        );
    }
    let nobody = || format!("{} (who has no address)", harmless(&message.user));
    writeln!(out, "To: {}", message.address.clone().unwrap_or_else(nobody))?;
    writeln!(out, "Subject: {}\n\n{}", message.subject, message.text)
}

/// PBS and Grid Engine records name no cluster, and policies and links need the server's name for it.
fn name_cluster(runs: &mut [Evidence], config: &Config) {
    let [only] = &config.follow[..] else { return };
    for run in runs.iter_mut().filter(|run| run.job.cluster.is_none()) {
        run.job.cluster.clone_from(&only.cluster);
    }
}

fn state_file(config: &Config) -> PathBuf {
    config.notify.state_file.clone().unwrap_or_else(|| folders::state().join("notify.json"))
}

fn write_templates(folder: Option<&Path>) -> Result<(), String> {
    let out = &mut io::stdout().lock();
    let Some(folder) = folder else {
        return unless_closed(TEMPLATES.iter().try_for_each(|(name, _)| writeln!(out, "{name}")));
    };
    std::fs::create_dir_all(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
    for (name, text) in TEMPLATES {
        let path = folder.join(name);
        let done = match File::create_new(&path).and_then(|mut f| f.write_all(text.as_bytes())) {
            Ok(()) => "wrote",
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => "kept ",
            Err(error) => return Err(format!("{}: {error}", path.display())),
        };
        unless_closed(writeln!(out, "{done} {}", path.display()))?;
    }
    Ok(())
}
