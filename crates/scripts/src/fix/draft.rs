//! A script and its submit options while they are being changed.

use jobgauge_model::{Bytes, Job, Resources, Scheduler, Seconds};

use super::entry::resource;
use super::{Corrected, Entry, FixError, Key, Tasks, notation};
use crate::{Request, Script, Setting, Span, Splice, apply};

/// The script is read anew after each change.
const MOST_REPEATS: usize = 20;

#[derive(Clone, Debug)]
pub struct Draft {
    pub script: Script,
    pub scheduler: Scheduler,
    /// Those of the command line, which override the script's.
    pub options: Vec<Entry>,
    pub keeps_units: bool,
    /// A script that already asks for more than a raise would is left as it is.
    pub raises_memory: bool,
    pub raises_time: bool,
    /// It asks for less memory than the job had, so one whole unit is as low as it should go.
    pub was_lowered: bool,
}

impl Draft {
    pub fn new(script: Script, scheduler: Scheduler) -> Self {
        Self {
            script,
            scheduler,
            options: Vec::new(),
            keeps_units: true,
            raises_memory: false,
            raises_time: false,
            was_lowered: false,
        }
    }

    /// Of the script and the options together.
    pub fn request(&self) -> Request {
        let words = self.options.iter().flat_map(|entry| entry.words(self.scheduler));
        let mut script = self.script.clone();
        script.add_options(&words.collect::<Vec<_>>());
        script.request()
    }

    /// The value that counts. It is empty for a flag.
    pub fn get(&self, key: &Key) -> Option<String> {
        let given = self.options.iter().rfind(|entry| entry.key == *key);
        given.map(|entry| entry.value.clone().unwrap_or_default()).or_else(|| self.written(key))
    }

    /// As [`Self::get`], in the script alone.
    fn written(&self, key: &Key) -> Option<String> {
        let value = match key {
            Key::Resource(name) => self.script.resource(name)?.value.clone().map(|word| word.text),
            Key::Option(name) => Entry::in_setting(self.script.setting(name)?).pop()?.value,
        };
        Some(value.unwrap_or_default())
    }

    /// Makes the script say so, and no option gainsay it. `None` drops it from both.
    pub fn set(&mut self, key: &Key, value: Option<&str>) -> Result<(), FixError> {
        if self.get(key).as_deref() == value {
            return Ok(());
        }
        self.options.retain(|entry| entry.key != *key);
        let Some(value) = value else {
            for _ in 0..MOST_REPEATS {
                let Some(removal) = self.removal(key) else { return Ok(()) };
                self.splice(vec![removal])?;
            }
            return Err(FixError::Unchangeable(format!("it repeats {} too often", key.name())));
        };
        let line = || key.clone().with(value).directive(self.scheduler);
        let splices = self.replacement(key, value);
        self.splice(splices.unwrap_or_else(|| vec![self.script.add_directive(&line())]))
    }

    /// Sets a size, rounded up in the unit that it was written in.
    pub fn set_size(&mut self, key: &Key, value: &str) -> Result<(), FixError> {
        let size = |text: &str| notation::size(text, self.scheduler);
        let new = match self.written(key) {
            Some(old) if self.raises_memory && size(&old) >= size(value) => old,
            old => self.sized_like(old.or_else(|| self.get(key)).as_deref(), value),
        };
        self.set(key, Some(&new))
    }

    /// Any of several limits may be the one that a job runs into, so they grow together.
    pub fn set_one_of_sizes(
        &mut self,
        key: &Key,
        value: &str,
        all: &[&str],
    ) -> Result<(), FixError> {
        let of = |draft: &Self, key: &Key| notation::size(&draft.get(key)?, draft.scheduler);
        let old = of(self, key);
        self.set_size(key, value)?;
        let growth = of(self, key).zip(old).map_or(1.0, |(new, old)| new / old);
        let others = all.iter().map(|name| resource(name)).filter(|other| other != key);
        for other in others.filter(|_| growth > 1.0) {
            if let Some(size) = of(self, &other) {
                let suffix = if self.scheduler == Scheduler::Pbs { "B" } else { "" };
                self.set_size(&other, &((size * growth).for_directive() + suffix))?;
            }
        }
        Ok(())
    }

    pub fn sized_like(&self, old: Option<&str>, new: &str) -> String {
        let size = notation::size(new, self.scheduler).filter(|_| self.keeps_units);
        let like = |(old, size): (&str, _)| {
            let is_small = notation::size(old, self.scheduler).is_some_and(|old| old <= Bytes::GIB);
            let kept = || (self.was_lowered && is_small).then(|| old.into());
            notation::size_like(old, size, self.scheduler).or_else(kept)
        };
        old.zip(size).and_then(like).unwrap_or_else(|| new.into())
    }

    /// Sets a time, rounded up in the form that it was written in.
    pub fn set_time(&mut self, key: &Key, value: &str) -> Result<(), FixError> {
        let time = |text: &str| notation::time(text, self.scheduler);
        let new = match self.written(key) {
            Some(old) if self.raises_time && time(&old) >= time(value) => Some(old),
            old => (old.or_else(|| self.get(key)).zip(time(value)))
                .and_then(|(old, new)| notation::time_like(&old, new, self.scheduler)),
        };
        self.set(key, Some(new.as_deref().unwrap_or(value)))
    }

    /// Limits on CPU time grow with the time limit, or they would end the job as early as before.
    pub fn raise_times(
        &mut self,
        names: &[&str],
        job: &Job,
        change: &Resources,
    ) -> Result<(), FixError> {
        let limits = change.time_limit.zip(job.allocated.time_limit.and_then(Seconds::nonzero));
        let Some((new, old)) = limits.filter(|(new, old)| new > old) else { return Ok(()) };
        let most = new * f64::from(change.cpus.or(job.allocated.cpus).unwrap_or(1));
        for key in names.iter().map(|name| resource(name)) {
            let own = self.get(&key).and_then(|text| notation::time(&text, self.scheduler));
            // No job gets past the time of all its cores, so a second fix leaves it there.
            if let Some(own) = own.filter(|own| *own < most) {
                self.set_time(&key, &(own * (new / old)).min(most).0.ceil().to_string())?;
            }
        }
        Ok(())
    }

    pub fn finish(
        mut self,
        tasks: Tasks,
        job: &Job,
        change: Resources,
        mut remarks: Vec<String>,
    ) -> Result<Corrected, FixError> {
        let selections = tasks.select(&mut self, job, &mut remarks)?;
        let submission = |selection: Option<Entry>| {
            self.options
                .iter()
                .chain(&selection)
                .flat_map(|one| one.words(self.scheduler))
                .collect()
        };
        let submissions = selections.into_iter().map(submission).collect();
        Ok(Corrected { change, script: self.script.bytes().to_vec(), submissions, remarks })
    }

    fn replacement(&self, key: &Key, value: &str) -> Option<Vec<Splice>> {
        let (first, second) = match key {
            Key::Resource(name) => (self.script.resource(name)?.value.as_ref()?, None),
            Key::Option(name) => {
                let setting = self.script.setting(name)?;
                (setting.value.as_ref()?, setting.second.as_ref())
            }
        };
        let values = value.splitn(1 + usize::from(second.is_some()), ' ');
        let pairs = [first].into_iter().chain(second).zip(values);
        let changed = pairs.filter(|(word, value)| word.text != *value);
        Some(changed.map(|(word, value)| Splice::new(word.span.clone(), value)).collect())
    }

    fn removal(&self, key: &Key) -> Option<Splice> {
        let name = match key {
            Key::Option(name) => return self.setting_removal(self.script.setting(name)?),
            Key::Resource(name) => name,
        };
        let item = &self.script.resource(name)?.name.span;
        let list =
            self.script.settings().into_iter().find(|list| list.span.contains(&item.start))?;
        let at = list.items.iter().position(|other| other.name.span == *item)?;
        let (own, before) = (&list.items[at].span, at.checked_sub(1).map(|at| &list.items[at]));
        match (before, list.items.get(at + 1)) {
            (Some(before), _) => Some(Splice::new(before.span.end..own.end, "")),
            (None, Some(after)) => Some(Splice::new(own.start..after.span.start, "")),
            (None, None) => self.setting_removal(list),
        }
    }

    /// A directive goes with its last option, but a comment on its line stays.
    fn setting_removal(&self, setting: &Setting) -> Option<Splice> {
        let (text, Span { start, end }) = (self.script.text(), setting.span.clone());
        let directive = self.script.read_directives().find(|one| one.line.contains(&start))?;
        let rest = text.get(end..directive.line.end)?.trim_start();
        Some(match directive.settings.len() {
            2.. => Splice::new(text[..start].trim_end_matches([' ', '\t']).len()..end, ""),
            _ if rest.starts_with('#') => {
                Splice::new(directive.line.start..directive.line.end - rest.len(), "")
            }
            _ => self.script.remove_line(&directive.line),
        })
    }

    fn splice(&mut self, splices: Vec<Splice>) -> Result<(), FixError> {
        let bytes = apply(self.script.bytes(), &splices);
        let bytes = bytes.ok_or_else(|| FixError::Unchangeable("its options overlap".into()))?;
        self.script = Script::parse(bytes, Some(self.scheduler))?;
        Ok(())
    }
}
