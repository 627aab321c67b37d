//! What a read of samples or of an archive asks for.

use std::ops::RangeInclusive;

use jobgauge_model::{Channel, Millis, Scope, Text};

/// Which series to read. An empty list lets everything through.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub names: Vec<Text>,
    pub scopes: Vec<Scope>,
    /// Both included.
    pub from: Option<Millis>,
    pub to: Option<Millis>,
}

impl Selection {
    pub fn includes(&self, channel: &Channel) -> bool {
        self.includes_metric(&channel.name, channel.scope)
    }

    pub(crate) fn includes_metric(&self, name: &Text, scope: Scope) -> bool {
        (self.names.is_empty() || self.names.contains(name))
            && (self.scopes.is_empty() || self.scopes.contains(&scope))
    }

    pub(crate) fn times(&self) -> RangeInclusive<Millis> {
        self.from.unwrap_or(Millis::MIN)..=self.to.unwrap_or(Millis::MAX)
    }
}
