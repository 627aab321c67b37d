//! Tells a project's leads when its grant passes one of the site's thresholds.

use jiff::Timestamp;
use jobgauge_ledger::Balance;
use jobgauge_model::decimal;
use jobgauge_notify::{GrantAlert, Kind};
use jobgauge_store::{Posting, Topic};

use super::Desk;
use crate::Result;

impl Desk {
    /// A lead who is named later still hears of the threshold that stands.
    pub(super) fn alert_leads(&self, now: Timestamp) -> Result<()> {
        let catalogue = self.catalogue();
        let mut simulated = catalogue.clusters()?;
        simulated.retain(|cluster| cluster.is_simulated);
        for balance in catalogue.balances(None, now)? {
            let covers = |name| balance.grant.cluster.as_ref().is_none_or(|own| own == name);
            let is_real = !simulated.iter().any(|cluster| covers(&cluster.name));
            let Some(threshold) = balance.alert.filter(|_| is_real) else { continue };
            for lead in catalogue.leads_of(&balance.grant.project)? {
                let kind = self.kind_in_outbox(Kind::Grant);
                let topics =
                    &[Topic::general(format!("{kind}/{}/{threshold}/{lead}", balance.key()))];
                if catalogue.is_told(&topics[0])? {
                    continue;
                }
                let mut letter = self.notifier.letter(Kind::Grant, &lead);
                letter.grant =
                    Some(in_words(&balance, self.notifier.project_url(&balance.grant.project)));
                let letter = self.sealed(&self.notifier.write(&letter, now), None)?;
                catalogue
                    .post(&Posting { topics, letter: Some(&letter), ..Posting::default() }, now)?;
            }
        }
        Ok(())
    }
}

fn in_words(balance: &Balance, url: Option<String>) -> GrantAlert {
    let amounts = [balance.used, balance.grant.service_units, balance.left().max(0.0)];
    let [used, granted, left] = amounts.map(|amount| decimal(amount).to_string());
    GrantAlert {
        project: balance.grant.project.to_string(),
        used_percent: (balance.share_used() * 100.0) as u32,
        used,
        granted,
        left,
        ends: Some(balance.grant.to.to_string()),
        runs_out: balance.runs_out.filter(|_| !balance.is_used_up()).map(|day| day.to_string()),
        url,
    }
}
