//! Runs the real workloads under a real agent.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use jobgauge_agent::{Claims, Settings};
use jobgauge_client::Client;
use jobgauge_demo::{LOCAL_CLUSTER, LocalQueue};
use jobgauge_model::{Text, short_host};
use jobgauge_monitor::Monitor;
use jobgauge_server::Stop;

use super::Outcome;

const SAMPLE_EVERY: Duration = Duration::from_secs(1);
const POLL_EVERY: Duration = Duration::from_secs(5);
/// How exactly a job's end is timed.
const TEND_EVERY: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct WorkloadArgs {
    name: String,
}

impl WorkloadArgs {
    pub fn run(&self) -> Result<(), String> {
        jobgauge_demo::work(&self.name)
    }
}

pub fn run(monitor: &Monitor, client: Client, stop: &Stop) -> Outcome {
    let host = Text::from(short_host(&crate::host::this_host(&monitor.config).name));
    let (claims, agent_stop) = (Claims::default(), jobgauge_agent::Stop::default());
    let settings = Settings {
        cluster: LOCAL_CLUSTER.into(),
        host: Some(host.clone()),
        interval: SAMPLE_EVERY,
        claims: claims.clone(),
        ..Settings::default()
    };
    thread::scope(|scope| {
        let agent = scope.spawn(|| {
            jobgauge_agent::watch(settings, Some(client), &agent_stop).inspect_err(|_| stop.set())
        });
        let scheduled = schedule(host, &claims, monitor, stop);
        agent_stop.set();
        agent.join().map_err(|_| "the agent failed")??;
        scheduled
    })
}

fn schedule(host: Text, claims: &Claims, monitor: &Monitor, stop: &Stop) -> Outcome {
    let program = std::env::current_exe()?;
    let mut queue = LocalQueue::new(host, move || {
        let mut command = Command::new(&program);
        command.arg("demo-workload");
        command
    });
    let mut polled = Instant::now();
    loop {
        let has_news = queue.tend().map_err(|error| format!("cannot run a workload: {error}"))?;
        if has_news || polled.elapsed() >= POLL_EVERY {
            *claims.lock().map_err(|_| "the agent failed")? = queue.processes().collect();
            monitor.record(queue.poll())?;
            polled = Instant::now();
        }
        if stop.sleep(TEND_EVERY) {
            return Ok(());
        }
    }
}
