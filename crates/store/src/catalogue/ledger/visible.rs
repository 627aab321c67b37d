//! The usage and the balances that somebody may see.

use jiff::Timestamp;
use jobgauge_ledger::{Balance, Question, Statement};
use jobgauge_model::Text;

use crate::catalogue::Catalogue;
use crate::{Principal, Result, Sight};

impl Catalogue {
    /// The usage of the jobs in sight, with the balances that go with the question.
    pub fn usage_for(
        &self,
        who: &Principal,
        question: &Question,
        now: Timestamp,
    ) -> Result<Statement> {
        let mut statement = self.statement(&who.sight(), question, now)?;
        statement.balances = self.balances_for(who, question, now)?;
        Ok(statement)
    }

    /// A balance is a sum that names no job or user, so all of a project's members may see it.
    pub fn balances_for(
        &self,
        who: &Principal,
        question: &Question,
        now: Timestamp,
    ) -> Result<Vec<Balance>> {
        let projects = self.projects_in_view(who, question)?;
        let mut balances = self.balances(projects.as_deref(), now)?;
        balances.retain(|balance| question.takes_in(&balance.grant, &self.tariff.zone));
        Ok(balances)
    }

    /// Those that are asked about and whose sums `who` may see; `None` for all.
    pub fn projects_in_view(
        &self,
        who: &Principal,
        question: &Question,
    ) -> Result<Option<Vec<Text>>> {
        let mut projects = (!question.projects.is_empty()).then(|| question.projects.clone());
        if projects.is_none() && !question.users.is_empty() {
            let mut theirs = Vec::new();
            for user in &question.users {
                theirs.extend(match *user == who.name {
                    true => self.own_projects(who)?,
                    false => self.projects_charged_by(&who.sight(), user)?,
                });
            }
            projects = Some(theirs);
        }
        if who.sight() != Sight::Everything {
            let mut own = self.own_projects(who)?;
            own.retain(|project| projects.as_ref().is_none_or(|asked| asked.contains(project)));
            projects = Some(own);
        }
        Ok(projects)
    }

    fn own_projects(&self, who: &Principal) -> Result<Vec<Text>> {
        let mut projects = self.projects_charged_by(&who.sight(), &who.name)?;
        projects.extend(self.projects_of(who)?);
        Ok(projects)
    }
}
