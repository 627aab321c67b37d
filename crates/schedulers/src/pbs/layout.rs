//! Requests made of repeated units: `nodes=2:ppn=8`, `select=2:ncpus=8` and `-L tasks=2:lprocs=8`.

use jobgauge_model::Bytes;

use super::attributes::size;

/// What one syntax calls the parts of a unit.
#[derive(Debug, PartialEq, Eq)]
pub struct Syntax {
    pub name: &'static str,
    pub option: &'static str,
    pub cpus: &'static str,
    pub gpus: &'static str,
    /// `None` where memory is a resource of its own.
    pub mem: Option<&'static str>,
}

pub const NODES: Syntax =
    Syntax { name: "nodes", option: "-l", cpus: "ppn", gpus: "gpus", mem: None };
pub const SELECT: Syntax =
    Syntax { name: "select", option: "-l", cpus: "ncpus", gpus: "ngpus", mem: Some("mem") };
pub const TASKS: Syntax =
    Syntax { name: "tasks", option: "-L", cpus: "lprocs", gpus: "gpus", mem: Some("memory") };

/// Groups of like units, joined by `+`.
#[derive(Clone, Copy, Debug)]
pub struct Layout<'a> {
    pub syntax: &'static Syntax,
    pub written: &'a str,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub units: u32,
    /// `None` where it is left to the site: `lprocs=all`, or a chunk with no `ncpus`.
    pub cpus: Option<u32>,
    pub gpus: Option<u32>,
    pub mem: Option<Bytes>,
}

impl<'a> Layout<'a> {
    pub fn groups(self) -> impl Iterator<Item = Group<'a>> {
        // Torque's `#excl` and the like apply to all groups.
        let groups = self.written.split_once('#').map_or(self.written, |(groups, _)| groups);
        groups.split('+').map(Group)
    }

    /// `None` if a figure is garbled.
    pub fn totals(self) -> Option<Totals> {
        let mut totals = Totals { cpus: Some(0), ..Totals::default() };
        for group in self.groups() {
            let count = group.count()?;
            let add =
                |total: u32, each: &str| total.checked_add(count.checked_mul(each.parse().ok()?)?);
            totals.units = totals.units.checked_add(count)?;
            let cpus = group.get(self.syntax.cpus).or((*self.syntax != SELECT).then_some("1"));
            totals.cpus = match totals.cpus.zip(cpus.filter(|each| *each != "all")) {
                Some((total, each)) => Some(add(total, each)?),
                None => None,
            };
            if let Some(each) = group.get(self.syntax.gpus) {
                totals.gpus = Some(add(totals.gpus.unwrap_or(0), each)?);
            }
            if let Some(each) = self.syntax.mem.and_then(|name| group.get(name)) {
                totals.mem = Some(totals.mem.unwrap_or_default() + size(each)?.times(count));
            }
        }
        Some(totals)
    }
}

/// A count or a host's name, then features and `name=value` parts in any order.
#[derive(Clone, Copy, Debug)]
pub struct Group<'a>(pub &'a str);

impl<'a> Group<'a> {
    pub fn parts(self) -> impl Iterator<Item = &'a str> {
        self.0.split(':')
    }

    pub fn count(self) -> Option<u32> {
        match self.parts().next()? {
            head if head.bytes().all(|byte| byte.is_ascii_digit()) => head.parse().ok(),
            _ => Some(1),
        }
    }

    pub fn get(self, name: &str) -> Option<&'a str> {
        self.parts().find_map(|part| part.strip_prefix(name)?.strip_prefix('='))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_add_up() {
        for (syntax, written, units, cpus, gpus, gib) in [
            (&NODES, "1", 1, Some(1), None, None),
            (&NODES, "2:skylake:ppn=18:gpus=2:default#excl", 2, Some(36), Some(4), None),
            (&NODES, "n01:ppn=4+n02+2:ppn=2", 4, Some(9), None, None),
            (
                &SELECT,
                "ncpus=2:mem=1gb+4:ncpus=8:ngpus=1:mem=2GB",
                5,
                Some(34),
                Some(4),
                Some(9u32),
            ),
            (&SELECT, "40", 40, None, None, None),
            (&TASKS, "2:lprocs=all:place=node:memory=3GB", 2, None, None, Some(6)),
        ] {
            let mem = gib.map(|gib| Bytes::GIB.times(gib));
            let totals = Layout { syntax, written }.totals();
            assert_eq!(totals, Some(Totals { units, cpus, gpus, mem }), "{written}");
        }
    }

    #[test]
    fn a_garbled_or_huge_figure_is_no_total() {
        for written in ["2:ppn=x", "2:ppn=", "4000000000:ppn=2", "99999999999", "2+"] {
            assert_eq!(Layout { syntax: &NODES, written }.totals(), None, "{written}");
        }
    }
}
