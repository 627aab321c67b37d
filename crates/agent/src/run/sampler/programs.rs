//! The programs that used most CPU time, as far as samples saw them.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;

use jobgauge_model::{Bytes, Text};
use jobgauge_recording::Program;

use crate::processes::{Key, Member, microseconds};

const LISTED: usize = 10;
/// A workflow may give every script a name of its own. At twice this many, the least busy go.
const REMEMBERED: usize = 200;

#[derive(Default)]
pub struct Programs {
    by_name: HashMap<Text, Program>,
    counted: HashMap<Key, Duration>,
}

impl Programs {
    /// `memory` is each member's.
    pub fn update(&mut self, members: &[Member], memory: &[Bytes]) {
        let counted = std::mem::take(&mut self.counted);
        let mut now = HashMap::<&Text, (u64, u32)>::new();
        for (member, memory) in members.iter().zip(memory) {
            let (name, cpu) = (&member.stat.name, member.stat.own.cpu());
            let before = counted.get(&member.key()).copied().unwrap_or_default();
            self.counted.insert(member.key(), cpu);

            let (mem, threads) = now.entry(name).or_default();
            (*mem, *threads) = (*mem + memory.0, *threads + member.stat.threads);
            let program = self.by_name.entry(name.clone());
            let program =
                program.or_insert_with(|| Program { name: name.clone(), ..Program::default() });
            program.cpu_us += microseconds(cpu.saturating_sub(before));
            program.mem_peak = program.mem_peak.max(*mem);
            program.threads = program.threads.max(*threads);
        }
        if self.by_name.len() >= 2 * REMEMBERED {
            let kept = self.first(REMEMBERED).into_iter();
            self.by_name = kept.map(|program| (program.name.clone(), program)).collect();
        }
    }

    pub fn busiest(&self) -> Vec<Program> {
        self.first(LISTED)
    }

    fn first(&self, count: usize) -> Vec<Program> {
        let mut programs: Vec<_> = self.by_name.values().collect();
        programs
            .sort_by_key(|program| (Reverse((program.cpu_us, program.mem_peak)), &program.name));
        programs.into_iter().take(count).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::processes::testing::member;

    #[test]
    fn processes_of_one_name_are_taken_together() {
        let mut programs = Programs::default();
        let (shell, rank) =
            (member(2, 1).named("sh"), |pid, cpu| member(pid, 2).named("md").ran(cpu));
        programs
            .update(&[shell.clone(), rank(3, 5), rank(4, 5)], &[Bytes(1), Bytes(20), Bytes(30)]);
        programs.update(&[shell, rank(4, 7)], &[Bytes(1), Bytes(40)]);
        let md = Program { name: "md".into(), cpu_us: 12_000_000, mem_peak: 50, threads: 2 };
        assert_eq!((&programs.busiest()[0], &*programs.busiest()[1].name), (&md, "sh"));
    }

    #[test]
    fn endless_names_take_bounded_room() {
        let mut programs = Programs::default();
        programs.update(&[member(2, 1).named("md").ran(9)], &[Bytes(1)]);
        for pid in 3..2000 {
            programs.update(&[member(pid, 1).named(&format!("task{pid}")).ran(1)], &[Bytes(1)]);
        }
        assert!(programs.by_name.len() < 2 * REMEMBERED);
        assert_eq!(programs.busiest()[0].name, "md");
    }
}
