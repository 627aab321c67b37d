//! Whether a server hears from a cluster's scheduler and from its agents.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jobgauge_model::{NodeState, Seconds, count};
use jobgauge_site::follow::{AgentStatus, ClusterStatus, NodeWithAgent};

use super::{Checks, MOST_CLOCK_OFFSET_S, SET_CLOCKS, clock_offset};

/// Two polls at the slowest interval that sites use.
const LONGEST_SILENCE: Seconds = Seconds(660.0);
const MOST_HOSTS_NAMED: usize = 5;
const START_AGENT: &str =
    "on each node, with a token of the role node: jobgauge agent --server URL";

pub fn check(cluster: &ClusterStatus, now: Timestamp, checks: &mut Checks) {
    if cluster.simulated {
        return;
    }
    checks.about(&cluster.name, |checks| {
        check_following(cluster, now, checks);
        // A node that is down is the scheduler's news, not ours.
        let nodes = cluster.nodes.iter().flatten().filter(|node| node.state != NodeState::Down);
        let nodes: Vec<_> =
            nodes.filter(|node| node.agent.is_some() || node.state != NodeState::Unknown).collect();
        if !nodes.is_empty() {
            check_presence(&nodes, now, checks);
            let agents: Vec<_> =
                nodes.iter().filter_map(|node| Some((&*node.host, node.agent.as_ref()?))).collect();
            check_clocks(&agents, checks);
            check_sources(&agents, checks);
        }
    });
}

fn age(heard: Timestamp, now: Timestamp) -> Seconds {
    Seconds(now.duration_since(heard).as_secs().max(0) as f64)
}

fn check_following(cluster: &ClusterStatus, now: Timestamp, checks: &mut Checks) {
    match (&cluster.problem, cluster.heard.map(|heard| age(heard, now))) {
        (Some(problem), _) => {
            let remedy = "run `jobgauge doctor` where the scheduler is followed, as the user that follows it";
            checks.fail("following", format!("the last poll failed: {problem}"), remedy);
        }
        (None, Some(age)) if age > LONGEST_SILENCE => {
            let remedy = "start `jobgauge serve`, or `jobgauge push` on the scheduler's host; it catches up by itself";
            checks.warn("following", format!("the last poll was {age} ago"), remedy);
        }
        (None, Some(age)) => checks.pass("following", format!("the last poll was {age} ago")),
        (None, None) => {}
    }
}

fn check_presence(nodes: &[&NodeWithAgent], now: Timestamp, checks: &mut Checks) {
    let is_stale = |agent: &AgentStatus| {
        agent.heard.is_none_or(|heard| age(heard, now).0 > (agent.interval_s * 3.0).max(60.0))
    };
    let hosts = |has: &dyn Fn(Option<&AgentStatus>) -> bool| -> Vec<&str> {
        nodes.iter().filter(|node| has(node.agent.as_ref())).map(|node| &*node.host).collect()
    };
    let (missing, stale) =
        (hosts(&|agent| agent.is_none()), hosts(&|agent| agent.is_some_and(is_stale)));
    if !missing.is_empty() && !checks.needs_no_agents {
        checks.warn("agents", format!("no agent reports from {}", list(&missing)), START_AGENT);
    }
    if !stale.is_empty() {
        let remedy =
            "see whether it runs there, and what its log says; what it has spooled is not lost";
        checks.warn("agents", format!("the agent has gone silent on {}", list(&stale)), remedy);
    }
    if missing.is_empty() && stale.is_empty() {
        checks.pass("agents", format!("they report from {}", count(nodes.len() as u64, "node")));
    }
}

fn check_clocks(agents: &[(&str, &AgentStatus)], checks: &mut Checks) {
    let mut offsets: Vec<_> =
        agents.iter().filter_map(|(host, agent)| Some((*host, agent.clock_offset_s?))).collect();
    offsets.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let wrong = offsets.iter().take_while(|(_, offset)| offset.abs() > MOST_CLOCK_OFFSET_S);
    let wrong: Vec<_> =
        wrong.map(|(host, offset)| format!("{host} ({})", clock_offset(*offset))).collect();
    if !wrong.is_empty() {
        let summary = format!("the clock differs from the server's on {}", list(&wrong));
        checks.warn("clock", summary, SET_CLOCKS);
    } else if !offsets.is_empty() {
        checks.pass("clock", "the agents' clocks agree with the server's");
    }
}

fn check_sources(agents: &[(&str, &AgentStatus)], checks: &mut Checks) {
    let mut by_source = BTreeMap::<&str, (&str, Vec<&str>)>::new();
    for (host, agent) in agents {
        for problem in &agent.problems {
            by_source.entry(&problem.source).or_insert((&problem.problem, Vec::new())).1.push(host);
        }
    }
    for (source, (problem, hosts)) in by_source {
        let remedy = "see the agent's log there, and run it as root if it is not; other sources are not affected";
        checks.warn(
            "sources",
            format!("{source} is not measured on {}: {problem}", list(&hosts)),
            remedy,
        );
    }
}

pub fn list(hosts: &[impl AsRef<str>]) -> String {
    let named: Vec<_> = hosts.iter().take(MOST_HOSTS_NAMED).map(AsRef::as_ref).collect();
    match hosts.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;
    use jobgauge_model::SourceProblem;

    use super::*;

    #[test]
    fn each_kind_of_trouble_names_its_nodes() {
        let now = Timestamp::now();
        let node = |host: &str, state, agent| NodeWithAgent {
            host: host.into(),
            state,
            agent,
            ..Default::default()
        };
        let good = AgentStatus { heard: Some(now), interval_s: 30.0, ..AgentStatus::default() };
        let silent =
            AgentStatus { heard: Some(now - SignedDuration::from_mins(2)), ..good.clone() };
        let problems = vec![SourceProblem { source: "gpu".into(), problem: "it hangs".into() }];
        let odd = AgentStatus { clock_offset_s: Some(-42.0), problems, ..good.clone() };
        let nodes = vec![
            node("good", NodeState::Idle, Some(good)),
            node("bare", NodeState::Idle, None),
            node("down", NodeState::Down, None),
            node("silent", NodeState::Mixed, Some(silent)),
            node("odd", NodeState::Mixed, Some(odd)),
        ];
        let mut checks = Checks::default();
        check(&ClusterStatus { nodes: Some(nodes), ..ClusterStatus::default() }, now, &mut checks);
        let expected = [
            "no agent reports from bare",
            "the agent has gone silent on silent",
            "the clock differs from the server's on odd (42s behind)",
            "gpu is not measured on odd: it hangs",
        ];
        assert_eq!(checks.done.iter().map(|check| &check.summary).collect::<Vec<_>>(), expected);
    }
}
