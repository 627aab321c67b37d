//! Keeps the catalogue's picture of people in step with the configuration, the directory and the
//! schedulers.

use std::collections::BTreeSet;
use std::error::Error;

use jiff::Timestamp;
use jobgauge_identity::{Directory, Person, Rights, Staff, lead_groups};
use jobgauge_monitor::Monitor;
use jobgauge_site::LoginConfig;
use jobgauge_site::follow::SentRoster;
use jobgauge_store::{AccountSource, ClusterRoster, Member, Result, Role, Vouched};

/// In one write, which holds up all others.
const NAMES_AT_ONCE: usize = 200;

/// What is no longer configured gives no rights any more.
pub fn apply_config(monitor: &Monitor) -> Result<()> {
    let (catalogue, config) = (&monitor.store.catalogue, &monitor.config.login);
    let members = config.projects.iter().flat_map(|(project, people)| {
        let users = people.entries().filter(|(entry, _)| !entry.starts_with('@'));
        users.map(|(name, is_lead)| Member {
            name: name.clone(),
            project: project.clone(),
            is_lead,
        })
    });
    catalogue.set_configured_members(&members.collect::<Vec<_>>())?;
    if config.ldap.is_none() {
        catalogue.withdraw_source(AccountSource::Ldap)?;
    }
    if config.oidc.is_none() {
        catalogue.withdraw_source(AccountSource::Oidc)?;
    }
    catalogue.prune_rosters(config.scheduler_projects, monitor.surely_reached(Timestamp::now())?)
}

/// One round. After a fault, what the directory said before goes on holding.
pub fn ask_directory(monitor: &Monitor, directory: &Directory) -> Result<(), Box<dyn Error>> {
    let (catalogue, config) = (&monitor.store.catalogue, &monitor.config.login);
    let mut inquiry = directory.connect()?;
    let mut names = BTreeSet::from_iter(catalogue.names_for_directory()?);
    // Leads are told of their grants even if they have never logged in.
    if let Some(filter) = lead_groups(config) {
        names.extend(inquiry.members(&filter)?);
    }
    for some in Vec::from_iter(names).chunks(NAMES_AT_ONCE) {
        let (mut answers, asked) = (Vec::new(), Timestamp::now());
        for name in some {
            let person = inquiry.look_up(name)?;
            let person = person.and_then(|person| vouched(AccountSource::Ldap, person, config));
            answers.push((name.clone(), person));
        }
        catalogue.update_from_directory(&answers, asked)?;
    }
    Ok(())
}

pub fn enrol(monitor: &Monitor, SentRoster { cluster, roster, .. }: SentRoster) -> Result<()> {
    let are_wanted = monitor.config.login.scheduler_projects;
    let members = roster.projects.iter().filter(|_| are_wanted).flat_map(|(project, team)| {
        let members = team.members.iter().map(|name| (name, false));
        let all = members.chain(team.leads.iter().map(|name| (name, true)));
        all.map(|(name, is_lead)| Member { name: name.clone(), project: project.clone(), is_lead })
    });
    let (members, people) = (members.collect(), roster.submitters);
    let roster = ClusterRoster { names: people.names, is_open: people.is_open, members };
    let (catalogue, now) = (&monitor.store.catalogue, Timestamp::now());
    catalogue.set_roster(&cluster, &roster, now)?;
    catalogue.prune_rosters(true, monitor.surely_reached(now)?)
}

/// `None` for somebody whose groups do not let them in.
pub fn vouched(source: AccountSource, person: Person, config: &LoginConfig) -> Option<Vouched> {
    let Rights { staff, projects } = Rights::of(&person.groups, config)?;
    let role = match staff {
        Some(Staff::Admin) => Role::Admin,
        Some(Staff::Support) => Role::Support,
        None => Role::User,
    };
    let Person { name, subject, address, .. } = person;
    Some(Vouched { source, name, subject, role, projects, address })
}
