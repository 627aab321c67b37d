//! Counts the connections of each address, or the requests of each person, that are under way.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard};

use jobgauge_model::lock;

/// Counts what each holder has, and forgets those that have nothing.
pub struct Turns<Holder>(Arc<Mutex<Taken<Holder>>>);

struct Taken<Holder> {
    by: HashMap<Holder, usize>,
    in_all: usize,
}

/// Given back when it is dropped.
pub struct Turn<Holder: Eq + Hash> {
    turns: Turns<Holder>,
    holder: Holder,
}

impl<Holder: Clone + Eq + Hash> Turns<Holder> {
    pub fn take(&self, holder: &Holder, most_each: usize, most: usize) -> Option<Turn<Holder>> {
        let mut taken = self.taken();
        if taken.in_all >= most || taken.by.get(holder).is_some_and(|own| *own >= most_each) {
            return None;
        }
        taken.in_all += 1;
        *taken.by.entry(holder.clone()).or_default() += 1;
        Some(Turn { turns: self.clone(), holder: holder.clone() })
    }
}

impl<Holder> Turns<Holder> {
    fn taken(&self) -> MutexGuard<'_, Taken<Holder>> {
        lock(&self.0)
    }
}

impl<Holder> Clone for Turns<Holder> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<Holder> Default for Turns<Holder> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Taken { by: HashMap::new(), in_all: 0 })))
    }
}

impl<Holder: Eq + Hash> Drop for Turn<Holder> {
    fn drop(&mut self) {
        let mut taken = self.turns.taken();
        taken.in_all -= 1;
        match taken.by.get_mut(&self.holder) {
            Some(own) if *own > 1 => *own -= 1,
            _ => _ = taken.by.remove(&self.holder),
        }
    }
}

#[test]
fn each_holder_and_all_together_have_a_limit() {
    let turns = Turns::default();
    let take = |holder| turns.take(&holder, 2, 3);
    let held = ["ann", "ann", "ann", "bob", "cy"].map(take);
    assert_eq!(held.each_ref().map(Option::is_some), [true, true, false, true, false]);
    drop(held);
    assert!(turns.taken().by.is_empty() && take("cy").is_some());
}
