//! Turns evidence into a verdict, with pure functions.

mod analysis;
mod case;
mod ceilings;
mod crowding;
mod curve;
mod devices;
mod diagnosis;
mod family;
mod footprint;
mod group;
mod judge;
mod kill;
mod lineage;
mod output;
mod overview;
mod place;
mod policy;
mod program;
mod remedy;
mod roofline;
mod rules;
mod run_queue;
mod serial;
mod siblings;
mod signals;
mod silence;
mod site_rules;
mod sizing;
mod statistics;
#[cfg(test)]
mod testing;
mod unmeasured;
mod workers;

use jobgauge_model::Evidence;

pub use analysis::{Analysis, add_plots};
pub use family::{kin, workflow_step};
pub use group::unfinished_tasks;
pub use overview::weight;
pub use policy::{Limits, Override, Policy, Settings, Thresholds};
pub use program::{Program, Programs, Subject};
pub use remedy::{Consent, Remedy};
pub use rules::{RULES, Rule, is_still_going_wrong};
pub use site_rules::{About, OwnRule, SiteRules, Words, figures};

/// Works out the state of a run whose record shows only a kill, and what its series say of CPU
/// time, GPUs and energy. Comes before any [`Analysis`].
pub fn settle(evidence: &mut Evidence, policy: &Policy) {
    let settings = policy.settings(&evidence.job);
    kill::settle(evidence, settings);
    silence::settle(evidence);
    devices::settle(evidence);
}
