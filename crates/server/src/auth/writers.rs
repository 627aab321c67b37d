//! The tokens that have just been let in to write samples. All the nodes of a site may share one.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use jobgauge_model::lock;
use jobgauge_store::Principal;

/// For so long a revoked token can still write samples.
const REMEMBERED: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Writers(Mutex<HashMap<String, (Principal, Instant)>>);

impl Writers {
    pub fn recall(&self, token: &str, now: Instant) -> Option<Principal> {
        let known = self.known();
        known.get(token).filter(|(_, checked)| now < *checked + REMEMBERED).map(|it| it.0.clone())
    }

    /// `checked` is when the check began.
    pub fn remember(&self, token: String, who: Principal, checked: Instant) {
        let mut known = self.known();
        known.retain(|_, (_, earlier)| checked < *earlier + REMEMBERED);
        known.insert(token, (who, checked));
    }

    fn known(&self) -> MutexGuard<'_, HashMap<String, (Principal, Instant)>> {
        lock(&self.0)
    }
}

#[test]
fn a_token_is_checked_anew_after_a_second_and_then_takes_no_room() {
    let role = jobgauge_store::Role::Node;
    let who = Principal { name: "nodes".into(), role, projects: vec![], host: None };
    let (writers, checked) = (Writers::default(), Instant::now());
    writers.remember("one".into(), who.clone(), checked);
    assert_eq!(writers.recall("one", checked + REMEMBERED / 2), Some(who.clone()));
    assert_eq!(
        [writers.recall("two", checked), writers.recall("one", checked + REMEMBERED)],
        [None, None]
    );
    writers.remember("two".into(), who, checked + REMEMBERED);
    assert_eq!(writers.known().len(), 1);
}
