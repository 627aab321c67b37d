//! Feeds the simulated cluster to the monitor: its history at once, and then as time passes.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::Timestamp;
use jobgauge_demo::{SIMULATED_CLUSTER, Simulation};
use jobgauge_monitor::Monitor;
use jobgauge_server::Stop;
use jobgauge_store::Run;

use super::{Outcome, say};

const SEED: u64 = 1;
const MORE_THAN_REAL_JOBS: usize = 20;
const PAUSE: Duration = Duration::from_millis(500);

pub fn play(monitor: &Monitor, stop: &Stop) -> Outcome {
    let mut simulation = Simulation::new(SEED, Timestamp::now());
    let history = simulation.history();
    let style = ProgressStyle::with_template("Simulating the history [{bar:30}] {percent} %")?;
    let bar = ProgressBar::new(history.len() as u64).with_style(style.progress_chars("# "));
    let bar = bar.with_finish(ProgressFinish::AndClear);
    for time in history.into_iter().take_while(|_| !stop.is_set()) {
        advance(&mut simulation, monitor, time)?;
        // Runs as old as these are not judged again when their siblings change.
        if bar.position() == 0 {
            await_verdicts(monitor, stop)?;
        }
        bar.inc(1);
    }
    await_verdicts(monitor, stop)?;
    judge_running_again(monitor)?;
    await_verdicts(monitor, stop)?;
    drop(bar);
    if !stop.is_set() {
        say("The simulated history is complete. Its jobs go on in real time.");
    }
    while !stop.sleep(PAUSE) {
        advance(&mut simulation, monitor, Timestamp::now())?;
    }
    Ok(())
}

/// Each was judged on as much of its history as had been played, and its next turn is minutes away.
fn judge_running_again(monitor: &Monitor) -> Outcome {
    let catalogue = &monitor.store.catalogue;
    let mut running = catalogue.active(SIMULATED_CLUSTER)?;
    running.iter_mut().for_each(|run| run.due = Some(Timestamp::now()));
    catalogue.save(&running, &[])?;
    Ok(())
}

/// Also for those of the siblings that a verdict makes due.
fn await_verdicts(monitor: &Monitor, stop: &Stop) -> Outcome {
    let is_simulated = |run: &Run| run.record.cluster.as_deref() == Some(SIMULATED_CLUSTER);
    let due = || monitor.store.catalogue.due(Timestamp::now(), MORE_THAN_REAL_JOBS);
    while due()?.iter().any(is_simulated) && !stop.sleep(PAUSE) {}
    Ok(())
}

fn advance(simulation: &mut Simulation, monitor: &Monitor, to: Timestamp) -> Outcome {
    if let Some((delivery, update)) = simulation.advance(to) {
        monitor.ingest(vec![delivery], to)?;
        monitor.record(update)?;
    }
    Ok(())
}
