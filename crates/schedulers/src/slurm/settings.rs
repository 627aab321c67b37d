//! `scontrol show config`, and `slurm.conf` for when the controller is down.

use jobgauge_model::Text;

use crate::Host;
use crate::host::read_file;

/// Where the packages, configless nodes and a build from source keep it.
const USUAL_FILES: [&str; 4] = [
    "/etc/slurm/slurm.conf",
    "/etc/slurm-llnl/slurm.conf",
    "/run/slurm/conf/slurm.conf",
    "/usr/local/etc/slurm.conf",
];

/// Lines of `Name = value`.
pub struct Settings(pub String);

impl Settings {
    pub fn get(&self, name: &str) -> Option<&str> {
        let mut pairs = self.0.lines().filter_map(|line| line.split('#').next()?.split_once('='));
        let (_, value) = pairs.find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
        value.split_whitespace().next().filter(|value| *value != "(null)")
    }

    pub fn lists(&self, name: &str, word: &str) -> bool {
        self.get(name).is_some_and(|list| list.split(',').any(|listed| listed == word))
    }
}

/// Slurm itself turns the name into lower case.
pub fn configured_name(host: &Host) -> Option<Text> {
    let read = |path| read_file(path).ok();
    let text =
        host.var("SLURM_CONF").map_or_else(|| USUAL_FILES.into_iter().find_map(read), read)?;
    Some(Text::from(Settings(text).get("ClusterName")?.trim_matches('"')).to_lowercase())
}
