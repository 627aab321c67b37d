//! What earlier lines have taught. Every node of a cluster sends the same series, minute after minute.

use std::hash::{BuildHasher, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};

use foldhash::HashMap;
use jobgauge_model::{Channel, Text, lock};

use super::affix;
use super::plain::Plain;

/// Past this, it is not kept for the next body. A kind of node takes about 250 kB.
const MOST_BYTES: usize = 16 << 20;
const MOST_IDLE: usize = 4;

static IDLE: Mutex<Vec<Known>> = Mutex::new(Vec::new());

/// A channel's position in [`Known`].
pub type Number = u32;

#[derive(Default)]
pub struct Known {
    channels: Vec<Channel>,
    numbers: HashMap<Channel, Number>,
    /// By the hash of a line's measurement and tags, less the name of its host, which are kept
    /// too. So a line can be looked up where it stands.
    meanings: HashMap<u64, (Box<str>, Meaning)>,
    /// By their channels' numbers, ascending.
    layouts: HashMap<Vec<Number>, Layout>,
    /// Roughly, of all the above.
    bytes: usize,
}

pub struct Meaning {
    pub cluster: Option<Text>,
    pub channel: Number,
}

pub struct Layout {
    /// Sorted, so that the order of the lines does not matter.
    pub channels: Arc<[Channel]>,
    /// Those of `channels`.
    pub numbers: Vec<Number>,
}

impl Known {
    /// Lends `work` what some earlier call has left.
    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        let mut known = idle().pop().unwrap_or_default();
        let outcome = work(&mut known);
        let mut idle = idle();
        if known.bytes <= MOST_BYTES && idle.len() < MOST_IDLE {
            idle.push(known);
        }
        outcome
    }

    pub fn channel_count(&self) -> usize {
        self.channels.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn number(&mut self, channel: Channel) -> Number {
        *self.numbers.entry(channel).or_insert_with_key(|channel| {
            self.bytes += 2 * bytes_of(channel);
            self.channels.push(channel.clone());
            self.channels.len() as Number - 1
        })
    }

    #[inline(always)]
    pub fn meaning(&self, line: &Plain) -> Option<&Meaning> {
        let (text, meaning) = self.meanings.get(&self.hash_of(line))?;
        let [before, after] = line.around_host;
        affix::are_equal(affix::after(before, text)?, after).then_some(meaning)
    }

    pub fn learn(&mut self, line: &Plain, meaning: Meaning) {
        if self.bytes <= MOST_BYTES {
            let text = line.around_host.concat();
            self.bytes += text.len() + size_of::<(u64, Box<str>, Meaning)>();
            self.meanings.insert(self.hash_of(line), (text.into(), meaning));
        }
    }

    /// The numbers are distinct and ascending.
    pub fn layout(&mut self, numbers: Vec<Number>) -> &Layout {
        self.layouts.entry(numbers).or_insert_with_key(|numbers| {
            let channel = |number: &Number| &self.channels[*number as usize];
            let mut numbers = numbers.clone();
            numbers.sort_unstable_by_key(channel);
            self.bytes += numbers.iter().map(channel).map(bytes_of).sum::<usize>();
            Layout { channels: numbers.iter().map(channel).cloned().collect(), numbers }
        })
    }

    #[inline(always)]
    fn hash_of(&self, Plain { around_host: [before, after], .. }: &Plain) -> u64 {
        let mut hasher = self.meanings.hasher().build_hasher();
        hasher.write(before.as_bytes());
        hasher.write(after.as_bytes());
        hasher.finish()
    }
}

fn idle() -> MutexGuard<'static, Vec<Known>> {
    lock(&IDLE)
}

fn bytes_of(Channel { name, unit, id, part, .. }: &Channel) -> usize {
    let texts = [Some(name), Some(unit), id.as_ref(), part.as_ref()].into_iter().flatten();
    size_of::<Channel>() + texts.map(Text::len).sum::<usize>()
}
