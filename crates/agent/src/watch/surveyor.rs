//! Keeps a [`Survey`] going whatever hangs, by working on a copy of it, and adds the instruments.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jobgauge_model::{Delivery, Millis, NodeSnapshot, SourceProblem, Text, Unmeasured, lock};
use jobgauge_probe::{Gate, Root, own_user};
use tracing::{debug, warn};

use super::survey::Survey;
use super::watchdog::Watchdog;
use super::{Claims, Settings, Stop, login, problems, readings};
use crate::cost::own_cpu_time;
use crate::instruments::{KINDS, Rack, Watcher};
use crate::processes::microseconds;

/// How long a sample waits for an instrument, if the interval allows.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Surveyor {
    survey: Arc<Survey>,
    watchdog: Watchdog,
    rack: Rack,
    claims: Claims,
    folder: PathBuf,
    patience: Duration,
    epoch: Instant,
    problems: Vec<SourceProblem>,
    names: Option<login::Names>,
}

impl Surveyor {
    pub fn new(settings: &Settings, stop: &Stop) -> Self {
        let gate = Arc::<Gate>::default();
        let root = Root::new(&settings.root).behind(gate.clone());
        Self {
            survey: Arc::new(Survey::new(root, settings, own_user())),
            watchdog: Watchdog::new(gate, stop.clone()),
            rack: Rack::start(KINDS, &Root::new(&settings.root), Watcher::Agent),
            claims: settings.claims.clone(),
            folder: settings.root.clone(),
            patience: PATIENCE.min(settings.interval / 2),
            epoch: Instant::now(),
            problems: Vec::new(),
            names: settings.login.as_ref().map(|it| login::Names::new(it.exempt_users.clone())),
        }
    }

    pub fn unmeasured(&self) -> Vec<Unmeasured> {
        self.rack.unmeasured()
    }

    pub fn shortest_span(&self) -> Duration {
        self.survey.shortest_span()
    }

    pub fn sample(&mut self, at: Millis, clock_offset: Option<f64>) -> Option<Delivery> {
        let mut delivery =
            self.advance(move |survey, now, claims| survey.sample(at, now, claims))?;
        self.read_instruments(&mut delivery);
        let node = delivery.nodes.first_mut()?;
        if let Some((names, login)) = self.names.as_mut().zip(node.login.as_deref_mut()) {
            names.fill_in(login);
        }
        self.add_problems(node);
        node.clock_offset = clock_offset;
        Some(delivery)
    }

    pub fn pause_before_glance(&self) -> Option<Duration> {
        self.survey.pause_before_look(self.epoch.elapsed())
    }

    /// Only counts, for the next sample to report.
    pub fn glance(&mut self, at: Millis) {
        self.advance(move |survey, now, claims| survey.look(at, now, claims));
    }

    /// Each is logged when it begins.
    fn add_problems(&mut self, node: &mut NodeSnapshot) {
        node.problems.extend(problems::of_devices(&self.unmeasured()));
        let hung = self.watchdog.hung_files().map(|file| SourceProblem {
            source: format!("/{}", file.strip_prefix(&self.folder).unwrap_or(file).display())
                .into(),
            problem: "it does not answer".into(),
        });
        let hung: Vec<_> = hung.collect();
        node.problems.retain(|missing| hung.iter().all(|hung| hung.source != missing.source));
        for SourceProblem { source, problem } in &node.problems {
            if self.problems.iter().all(|known| known.source != source) {
                warn!("{source} is left out: {problem}");
            }
        }
        node.problems.extend(hung);
        self.problems.clone_from(&node.problems);
    }

    fn read_instruments(&mut self, delivery: &mut Delivery) {
        // What comes late is of an earlier sample's time.
        self.rack.collect(Duration::ZERO);
        self.rack.ask(&self.survey.scene(delivery, self.epoch.elapsed()));
        let mut answers = self.rack.collect(self.patience);
        answers.sort_by_key(|answer| Reverse(answer.place));
        let read = answers.into_iter().map(|answer| answer.readings).collect();
        readings::add(delivery, read, &self.rack.unmeasured());
    }

    fn advance<T: Send + 'static>(
        &mut self,
        step: impl Fn(&mut Survey, Duration, &HashMap<u32, Text>) -> T + Send + Sync + 'static,
    ) -> Option<T> {
        let claims = lock(&self.claims).clone();
        let (before, epoch) = (self.survey.clone(), self.epoch);
        let (survey, result) = self.watchdog.run(move || {
            let (cost_before, mut survey) = (own_cpu_time(), Survey::clone(&before));
            let result = step(&mut survey, epoch.elapsed(), &claims);
            debug!(cpu_us = microseconds(own_cpu_time().saturating_sub(cost_before)), "sampled");
            (survey, result)
        })?;
        self.survey = Arc::new(survey);
        Some(result)
    }
}
