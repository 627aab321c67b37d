//! Writes the jobs that have ended as a ClusterCockpit archive.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use jiff::Timestamp;
use jobgauge_clustercockpit::{Entry, Export};
use jobgauge_model::{Evidence, State, Text};
use jobgauge_site::Progress;
use jobgauge_store::{Criteria, Listing, Run, Sight, Sort};

use crate::nodes::cluster_of;
use crate::{Error, Monitor, parallel};

const BATCH: usize = 500;

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Output(#[from] io::Error),
    #[error(transparent)]
    Store(#[from] Error),
}

impl Monitor {
    /// Returns how many jobs of each cluster it wrote. With none, the folder stays empty.
    pub fn export(
        &self,
        folder: &Path,
        criteria: Criteria,
        progress: &dyn Progress,
        now: Timestamp,
    ) -> Result<BTreeMap<Text, u64>, ExportError> {
        let mut originals = self.descriptions()?;
        originals.retain(|it| criteria.clusters.is_empty() || criteria.clusters.contains(&it.name));
        let export = Export::begin(folder, &self.config.clustercockpit.metrics, originals)?;
        let states = State::ALL.into_iter().filter(|state| !state.is_active()).collect();
        let mut listing = Listing {
            criteria: Criteria { states, includes_short: true, ..criteria },
            sort: Sort { is_ascending: true, ..Sort::default() },
            limit: BATCH,
            ..Listing::default()
        };
        let mut counts = BTreeMap::<Text, u64>::new();
        loop {
            let page = self.store.catalogue.list(&Sight::Everything, &listing)?;
            if listing.after.is_none() && page.is_total_exact {
                progress.expect(page.total);
            }
            let runs: Vec<_> = page.rows.into_iter().map(|row| row.run).collect();
            for run in &runs {
                *counts.entry(cluster_of(&run.record).into()).or_default() += 1;
            }
            let write = |run| Ok::<_, ExportError>(export.add(self.entry(run, now)?)?);
            parallel::map(parallel::threads(), runs, write, || progress.advance(1))?;
            listing.after = page.next;
            if listing.after.is_none() {
                break;
            }
        }
        if !counts.is_empty() {
            export.finish()?;
        }
        Ok(counts)
    }

    fn entry(&self, mut run: Run, now: Timestamp) -> Result<Entry, Error> {
        self.add_series(&mut run, now)?;
        let script = self.store.catalogue.script(&run.record)?;
        let Evidence { job, node, .. } = &run.evidence;
        let configured = &self.config.policy.settings(job).node;
        let node = node.as_ref().map_or_else(|| configured.clone(), |own| own.or(configured));
        Ok(Entry { evidence: run.evidence, node, script, tags: run.tags })
    }
}
