//! What `jobgauge user` and `jobgauge token` share.

use std::error::Error;
use std::io::{self, Write};

use jobgauge_model::Text;
use jobgauge_render::text::harmless;
use jobgauge_store::{Catalogue, Principal, Role};

use crate::console::unless_closed;
use crate::data_folder::{DataAndConfig, must_exist, open_store};
use crate::options::one_of;

#[derive(clap::Args)]
pub struct Args<Action: clap::Subcommand> {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    site: DataAndConfig,
}

pub type Outcome = Result<(), Box<dyn Error>>;

impl<Action: clap::Subcommand> Args<Action> {
    /// Only an action that `adds` something may be a site's first.
    pub fn run(
        self,
        adds: fn(&Action) -> bool,
        act: fn(Action, &Catalogue) -> Outcome,
    ) -> Result<(), String> {
        let (folder, config) = self.site.load()?;
        if config.storage.catalogue.is_none() {
            match must_exist(&folder) {
                Err(_) if adds(&self.action) => {
                    eprintln!("Starting a new site in {}", folder.display())
                }
                checked => checked?,
            }
        }
        act(self.action, &open_store(&folder, &config)?.catalogue)
            .map_err(|error| error.to_string())
    }
}

#[derive(clap::Args)]
pub struct Who {
    /// The user name that the scheduler knows; for a machine, any name
    name: Text,

    /// What it may see and do
    #[arg(long, value_parser = one_of(Role::ALL.map(Role::id), Role::from_id))]
    role: Role,

    /// A project whose jobs a lead sees, or whose balance a user sees; repeat it, or separate several by commas
    #[arg(long = "project", value_name = "PROJECT", value_delimiter = ',')]
    projects: Vec<Text>,
}

impl Who {
    pub fn principal(self) -> Principal {
        Principal { name: self.name, role: self.role, projects: self.projects, host: None }
    }
}

/// In columns, with `-` for what is empty, so that `awk` can count them.
pub fn print_table<const N: usize>(
    titles: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Result<(), String> {
    let shown = |cell: String| if cell.is_empty() { "-".into() } else { harmless(&cell).into() };
    let rows = rows.map(|row| row.map(shown));
    let rows: Vec<[String; N]> = [titles.map(String::from)].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    unless_closed(rows.iter().try_for_each(|row| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        writeln!(io::stdout(), "{}", cells.collect::<String>().trim_end())
    }))
}
