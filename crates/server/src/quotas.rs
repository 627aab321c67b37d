//! The disk quotas that go with a question about usage.

use jobgauge_ledger::Question;
use jobgauge_ledger::quota::Quotas;
use jobgauge_model::Text;
use jobgauge_monitor::Monitor;
use jobgauge_store::{Principal, Role};

use crate::Failure;

/// A user's are for that user and staff. A project's are for whoever may see its balance.
pub fn of(monitor: &Monitor, who: &Principal, question: &Question) -> Result<Quotas, Failure> {
    if monitor.config.quota.is_none() || matches!(who.role, Role::Node | Role::Scheduler) {
        return Ok(Quotas::default());
    }
    let mut question = question.clone();
    if question.users.is_empty() && question.projects.is_empty() {
        question.users.push(who.name.clone());
    }
    let user = match &question.users[..] {
        [user] if *user == who.name || who.is_staff() => Some(user.as_str()),
        _ => None,
    };
    let projects = monitor.store.catalogue.projects_in_view(who, &question)?;
    Ok(monitor.quotas.of(user, projects.iter().flatten().map(Text::as_str)))
}
