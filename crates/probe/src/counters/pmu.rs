//! The kernel's sources of events, which describe themselves in sysfs.

use crate::Root;
use crate::fields::cpu_list;

const DEVICES: &str = "sys/bus/event_source/devices";
const REGISTERS: [&str; 3] = ["config", "config1", "config2"];

/// A performance monitoring unit.
pub struct Pmu<'a> {
    root: &'a Root,
    name: String,
}

/// An event as `perf_event_open` takes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Code {
    pub pmu_type: u32,
    pub config: [u64; REGISTERS.len()],
}

impl<'a> Pmu<'a> {
    pub fn all(root: &'a Root) -> Vec<Self> {
        root.names_in(DEVICES).map(|name| Self { root, name }).collect()
    }

    /// Where there can be several kinds of core, each kind lists its CPUs.
    pub fn is_of_cores(&self) -> bool {
        self.name == "cpu" || self.file("cpus").is_some()
    }

    /// Whether it is called `family` or `family_NUMBER`.
    pub fn is_one_of(&self, family: &str) -> bool {
        let is_number = |rest: &str| rest.parse::<u32>().is_ok();
        let rest = self.name.strip_prefix(family);
        rest.is_some_and(|rest| rest.is_empty() || rest.strip_prefix('_').is_some_and(is_number))
    }

    /// One CPU for each socket or die that it counts. Any other would count the same again.
    pub fn readers(&self) -> Option<Vec<u32>> {
        cpu_list(&self.file("cpumask")?)
    }

    /// From terms such as `event=0xc7,umask=0x04`, or from the name of one of its own events.
    pub fn encode(&self, event: &str) -> Option<Code> {
        let terms =
            if event.contains('=') { event.into() } else { self.file(&format!("events/{event}"))? };
        let mut code = Code { pmu_type: self.file("type")?.parse().ok()?, ..Code::default() };
        for term in terms.split(',') {
            let (field, value) = term.split_once('=').unwrap_or((term, "1"));
            let value = match value.strip_prefix("0x") {
                Some(digits) => u64::from_str_radix(digits, 16),
                None => value.parse(),
            };
            code.set(&self.file(&format!("format/{field}"))?, value.ok()?)?;
        }
        Some(code)
    }

    fn file(&self, name: &str) -> Option<String> {
        Some(self.root.read(format!("{DEVICES}/{}/{name}", self.name))?.trim().into())
    }
}

impl Code {
    /// Spreads a value over bits such as `config:0-7,32-35`. `None` if it does not fit.
    fn set(&mut self, format: &str, mut value: u64) -> Option<()> {
        let (register, bits) = format.split_once(':')?;
        let register = &mut self.config[REGISTERS.iter().position(|name| *name == register)?];
        for bit in cpu_list(bits)? {
            *register |= (value & 1).checked_shl(bit)?;
            value >>= 1;
        }
        (value == 0).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn spread(format: &str, value: u64) -> Option<[u64; 3]> {
        let mut code = Code::default();
        code.set(format, value).map(|()| code.config)
    }

    #[test]
    fn a_field_can_be_split_and_must_hold_its_value() {
        assert_eq!(spread("config:0-7,32-35", 0x1c7), Some([0x1_0000_00c7, 0, 0]));
        assert_eq!(spread("config1:18", 1), Some([0, 1 << 18, 0]));
        for format in ["config:0-7", "config:60-70", "config9:0-63", "config", "config:"] {
            assert_eq!(spread(format, 0x1c7), None, "{format}");
        }
    }

    proptest! {
        #[test]
        fn a_plain_field_is_a_shift(value: u16, first in 0..=48u32) {
            let format = format!("config:{first}-{}", first + 15);
            prop_assert_eq!(spread(&format, value.into()), Some([u64::from(value) << first, 0, 0]));
        }
    }
}
