//! Shared memory that a tree holds. Its pages outlast the process that touched them, and then are
//! in nobody's resident size.
//!
//! Segments are counted only after the node's total of shared memory has moved. Those that cannot
//! be asked for their size are estimated from that total.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use jobgauge_model::Bytes;
use jobgauge_probe::{Root, Segment, SegmentId, Segments, node_shared_memory};

use super::TOLERANCE;
use super::budget::{PAGE, wait};
use crate::cost::cost_of;
use crate::processes::Member;

/// Files are dated by a clock that can be a tick behind.
const CLOCK_TICK: Duration = Duration::from_millis(10);
/// A new high of the node's total is looked into at once if it is this part above the last. That
/// can happen only a few hundred times.
const URGENT_RISE: f64 = 0.05;

#[derive(Clone)]
pub struct Held {
    root: Root,
    started: SystemTime,
    node_at_start: Bytes,
    node_at_count: Bytes,
    highest_rise: Bytes,
    /// Each with what it had before it was the tree's.
    segments: HashMap<SegmentId, (Segment, Bytes)>,
    rest: Rest,
    counted: Amount,
    next_count: Duration,
    spent: Duration,
}

#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub likely: Bytes,
    pub at_most: Bytes,
}

/// The node's shared memory outside the measured segments: the neighbours', and the tree's other.
#[derive(Clone)]
struct Rest {
    latest: Bytes,
    /// Its lowest since the tree last had no unmeasured segment.
    base: Bytes,
    /// All its falls in that time. If they were a neighbour's, they hide as much of the tree's.
    fallen: Bytes,
}

impl Held {
    pub fn new(root: &Root) -> Self {
        let node = node_shared_memory(root).unwrap_or_default();
        Self {
            root: root.clone(),
            started: SystemTime::now() - CLOCK_TICK,
            node_at_start: node,
            node_at_count: node,
            highest_rise: Bytes(0),
            segments: HashMap::new(),
            rest: Rest { latest: node, base: node, fallen: Bytes(0) },
            counted: Amount::default(),
            next_count: Duration::ZERO,
            spent: Duration::ZERO,
        }
    }

    pub fn spent(&self) -> Duration {
        self.spent
    }

    /// `node` is the node's total, and `written` and `peak` are the tree's so far.
    pub fn measure(
        &mut self,
        node: Bytes,
        members: &[Member],
        written: Bytes,
        peak: Bytes,
        now: Duration,
    ) -> Amount {
        let moved = Bytes(node.0.abs_diff(self.node_at_count.0));
        let rise = node.saturating_sub(self.node_at_start);
        let is_urgent = rise > self.highest_rise + peak.max(self.highest_rise) * URGENT_RISE;
        if moved > (peak * TOLERANCE).max(Bytes::MIB) && (is_urgent || now >= self.next_count) {
            let cost = cost_of(|| self.count(members, written, node));
            self.next_count = now + wait(self.spent, cost);
            self.spent += cost;
            self.highest_rise = self.highest_rise.max(rise);
        }
        // Whatever was freed since the count may have been the tree's.
        let freed = self.node_at_count.saturating_sub(node);
        Amount {
            likely: self.counted.likely.saturating_sub(freed),
            at_most: self.counted.at_most.saturating_sub(freed),
        }
    }

    fn count(&mut self, members: &[Member], written: Bytes, node_before: Bytes) {
        let (measured, span) = self.read_segments(members);
        let node_after = node_shared_memory(&self.root).unwrap_or(node_before);
        self.node_at_count = node_before.max(node_after);
        // Segments change while they are read, so the rest is only known to lie between two sizes.
        let low = node_before.min(node_after).saturating_sub(measured);
        let high = self.node_at_count.saturating_sub(measured);
        self.rest = match span {
            Bytes(0) => Rest { latest: low, base: low, fallen: Bytes(0) },
            _ => Rest {
                latest: low,
                base: self.rest.base.min(high),
                fallen: self.rest.fallen + self.rest.latest.saturating_sub(high),
            },
        };

        let grown = low.saturating_sub(self.rest.base);
        let faults = |one: &Member| one.stat.minor_faults + one.stat.reaped_minor_faults;
        let touched = PAGE.times(members.iter().map(faults).sum::<u64>());
        let in_mappings = (grown + self.rest.fallen).min(span);
        // A file on a tmpfs can be written and closed between two counts.
        let unexplained = low.saturating_sub(self.node_at_start + in_mappings);
        let in_unseen_files = unexplained.min(written);
        self.counted = Amount {
            likely: measured + grown.min(span).min(touched),
            at_most: measured + in_mappings + in_unseen_files,
        };
    }

    /// The tree's part of those that can be measured, and the span of the others.
    fn read_segments(&mut self, members: &[Member]) -> (Bytes, Bytes) {
        let mut found = Segments::new(&self.root);
        members.iter().for_each(|member| found.add_held_by(member.pid, member.live_thread));
        self.segments.iter().for_each(|(&id, (segment, _))| found.add_again(id, segment));
        let span = found.unmeasured_span();

        let with_foreign_part = |(id, segment): (SegmentId, Segment)| {
            let foreign = match self.segments.get(&id) {
                Some(&(_, foreign)) => foreign.min(segment.allocated),
                None if segment.created < self.started => segment.allocated,
                None => Bytes(0),
            };
            (id, (segment, foreign))
        };
        self.segments = found.into_measured().into_iter().map(with_foreign_part).collect();
        let own =
            |(segment, foreign): &(Segment, Bytes)| segment.allocated.saturating_sub(*foreign);
        (self.segments.values().map(own).sum(), span)
    }
}
