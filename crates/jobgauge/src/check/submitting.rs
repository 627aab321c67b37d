//! The check that `jobgauge submit` makes first.

use std::io;
use std::path::Path;

use jobgauge_model::{Scheduler, Severity};
use jobgauge_scripts::Script;
use jobgauge_site::Config;

use super::history::Past;
use super::{Checked, Clusters, hurried_host, style, surroundings};
use crate::console::unless_closed;

/// Checks a script with the options of its submit command, and shows its errors and warnings on
/// stderr. False if it has an error.
pub fn before_submitting(
    name: &str,
    bytes: &[u8],
    scheduler: Scheduler,
    options: &[String],
    config: &Config,
) -> Result<bool, String> {
    let parsed = Script::parse(bytes.into(), Some(scheduler));
    let mut script = parsed.map_err(|error| format!("{name}: {error}"))?;
    script.add_options(options);
    script.drop_repeated_options();
    let config = Config { scheduler: Some(scheduler), ..config.clone() };
    let (path, host) = (Path::new(name), hurried_host(&config));
    let mut clusters = Clusters::new(&config, Some(&host));
    clusters.settle(&mut script);
    let scripts = [(path, script)];
    let past = Past::gather(&scripts, &[], None, &clusters)?;
    let [(_, script)] = scripts;
    let mut surroundings = surroundings(path, &script, &clusters, &past, &host);
    // It is submitted from here, wherever it lies.
    surroundings.folders.iter_mut().for_each(|folders| folders.is_submitted_here = true);
    let mut checked = Checked::new(path, script, surroundings, &config);
    checked.problems.retain(|problem| problem.severity != Severity::Note);
    let style = style(&io::stderr(), false);
    unless_closed(checked.write_problems(&mut io::stderr(), &style))?;
    Ok(!checked.has_errors())
}
