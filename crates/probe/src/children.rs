//! Which processes are whose children.

use std::collections::HashMap;

use crate::{Pid, Root, Stat};

/// For one walk through a tree. A child that is born or adopted meanwhile may be missed.
pub struct Children<'a> {
    root: &'a Root,
    /// Of the whole node, where the kernel keeps no lists (`CONFIG_PROC_CHILDREN`).
    by_parent: Option<HashMap<Pid, Vec<Pid>>>,
}

impl<'a> Children<'a> {
    /// `top` is any process that is alive.
    pub fn below(root: &'a Root, top: Pid) -> Self {
        let has_lists = root.path(list(top, top)).exists();
        Self { root, by_parent: (!has_lists).then(|| by_parent(root)) }
    }

    /// Each thread has children of its own, so knowing that there is just one saves a listing.
    pub fn of(&self, parent: Pid, threads: u32) -> Vec<Pid> {
        if let Some(by_parent) = &self.by_parent {
            return by_parent.get(&parent).cloned().unwrap_or_default();
        }
        let threads = match threads {
            1 => vec![parent],
            _ => self.root.threads_of(parent).collect(),
        };
        let lists = threads.into_iter().filter_map(|thread| self.root.read(list(parent, thread)));
        let text: String = lists.collect();
        text.split_ascii_whitespace().filter_map(|pid| pid.parse().ok()).collect()
    }
}

/// Each id in it is followed by a space.
fn list(process: Pid, thread: Pid) -> String {
    format!("proc/{process}/task/{thread}/children")
}

fn by_parent(root: &Root) -> HashMap<Pid, Vec<Pid>> {
    let mut children = HashMap::<_, Vec<_>>::new();
    for pid in root.processes() {
        if let Some(stat) = Stat::read(root, pid) {
            children.entry(stat.parent).or_default().push(pid);
        }
    }
    children
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    #[test]
    fn children_of_every_thread_are_found() {
        let (_folder, root) =
            tree(&[("proc/5/task/5/children", "7 8 "), ("proc/5/task/6/children", "9 ")]);
        let mut children = Children::below(&root, Pid(5)).of(Pid(5), 2);
        children.sort_by_key(|pid| pid.0);
        assert_eq!(children, [Pid(7), Pid(8), Pid(9)]);
    }

    #[test]
    fn without_lists_every_process_is_asked_for_its_parent() {
        let stat = |parent| format!("0 (sh) S {parent}{}", " 0".repeat(40));
        let (_folder, root) = tree(&[("proc/7/stat", &stat(5)), ("proc/8/stat", &stat(1))]);
        assert_eq!(Children::below(&root, Pid(5)).of(Pid(5), 1), [Pid(7)]);
    }
}
