//! The user or the project that a page is about.

use jobgauge_model::Text;
use jobgauge_monitor::Monitor;
use jobgauge_store::{Grouping, NoteOn, Principal, Sight, Slice};

use crate::Failure;
use crate::pages::links::Links;
use crate::period::Period;
use crate::query::Terms;

/// Whose jobs the page is about, as far as the visitor sees them.
pub struct Subject {
    pub owner: Owner,
    pub name: Text,
    pub sight: Sight,
    pub slice: Slice,
    pub period: Period,
    /// The same, as times.
    pub span: jobgauge_ledger::Period,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    User,
    Project,
}

impl Subject {
    /// Somebody of whom the visitor sees nothing is like nobody at all.
    pub fn find(
        monitor: &Monitor,
        principal: &Principal,
        owner: Owner,
        name: Text,
        terms: &Terms,
    ) -> Result<Self, Failure> {
        let (catalogue, sight) = (&monitor.store.catalogue, principal.sight());
        let mut slice = match owner {
            Owner::User => Slice { user: Some(name.clone()), ..Slice::default() },
            Owner::Project => Slice { project: Some(name.clone()), ..Slice::default() },
        };
        // A member who has run nothing yet may still see the balance.
        let is_member =
            owner == Owner::Project && catalogue.projects_of(principal)?.contains(&name);
        if !is_member
            && !owner.is_wholly_seen(&name, &sight)
            && !catalogue.has_seen(&sight, &slice)?
        {
            return Err(Failure::not_found(format!("there is no such {}", owner.noun())));
        }
        slice.cluster = terms.get("cluster").map(Text::from);
        let period = Period::narrow(&mut slice, terms, monitor, &sight)?;
        let span = period.span(&monitor.config.zone);
        Ok(Self { owner, name, sight, slice, period, span })
    }

    /// The list's filters for the jobs that the page counts.
    pub fn filters(&self) -> Terms {
        let mut terms = Terms::default().with(self.owner.noun(), &self.name);
        if let Some(cluster) = &self.slice.cluster {
            terms = terms.with("cluster", cluster);
        }
        self.period.filters(&terms)
    }
}

impl Owner {
    pub fn noun(self) -> &'static str {
        if self == Self::User { "user" } else { "project" }
    }

    pub fn other(self) -> Self {
        if self == Self::User { Self::Project } else { Self::User }
    }

    pub fn grouping(self) -> Grouping {
        if self == Self::User { Grouping::User } else { Grouping::Project }
    }

    pub fn topic(self, name: Text) -> NoteOn {
        if self == Self::User { NoteOn::User(name) } else { NoteOn::Project(name) }
    }

    pub fn link(self, links: &Links, name: &str) -> String {
        if self == Self::User { links.user(name) } else { links.project(name) }
    }

    pub fn is_wholly_seen(self, name: &Text, sight: &Sight) -> bool {
        match (sight, self) {
            (Sight::Own { user, .. }, Self::User) => user == name,
            (Sight::Own { projects, .. }, Self::Project) => projects.contains(name),
            _ => *sight == Sight::Everything,
        }
    }
}
