//! What somebody's groups give them here.

use jobgauge_model::Text;
use jobgauge_site::{LoginConfig, ProjectPattern};

use crate::dn::{first_value, is_same};

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub name: String,
    pub dn: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rights {
    pub staff: Option<Staff>,
    /// Each with whether the person leads it.
    pub projects: Vec<(Text, bool)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staff {
    Support,
    Admin,
}

impl Rights {
    /// `None` for somebody who is not let in.
    pub fn of(groups: &[Group], config: &LoginConfig) -> Option<Self> {
        let rules = &config.groups;
        let is_in = |wanted: &str| groups.iter().any(|group| group.is(wanted));
        let is_in_any = |wanted: &[String]| wanted.iter().any(|wanted| is_in(wanted));
        let staff = [(Staff::Admin, &rules.admin), (Staff::Support, &rules.support)];
        let staff = staff.into_iter().find(|(_, wanted)| is_in_any(wanted)).map(|(staff, _)| staff);
        if staff.is_none() && !rules.allow.is_empty() && !is_in_any(&rules.allow) {
            return None;
        }
        let has_a_role = |group: &&Group| {
            [&rules.allow, &rules.admin, &rules.support]
                .into_iter()
                .flatten()
                .any(|it| group.is(it))
        };
        // `hpc-chem-leads` would also be the project `chem-leads` to `hpc-{project}`.
        let by_name = groups.iter().filter(|group| !has_a_role(group)).filter_map(|group| {
            let led = group.project(&rules.lead).map(|project| (project, true));
            led.or_else(|| Some((group.project(&rules.member)?, false)))
        });
        let mut projects: Vec<_> = by_name.collect();
        for (project, people) in &config.projects {
            let own =
                people.entries().filter(|(entry, _)| entry.strip_prefix('@').is_some_and(is_in));
            projects.extend(own.map(|(_, is_lead)| (project.clone(), is_lead)));
        }
        Some(Self { staff, projects })
    }
}

impl Group {
    /// It is named by the value of its first component.
    pub(crate) fn at(dn: &str) -> Option<Self> {
        Some(Self { name: first_value(dn)?, dn: Some(dn.into()) })
    }

    fn is(&self, wanted: &str) -> bool {
        self.name.eq_ignore_ascii_case(wanted)
            || self.dn.as_deref().is_some_and(|dn| is_same(dn, wanted))
    }

    fn project(&self, patterns: &[ProjectPattern]) -> Option<Text> {
        patterns.iter().find_map(|ProjectPattern { before, after }| {
            let project = self.name.strip_prefix(before.as_str())?.strip_suffix(after.as_str())?;
            (!project.is_empty()).then(|| project.into())
        })
    }
}

/// An LDAP filter for the groups that make leads, if there are any.
pub fn lead_groups(config: &LoginConfig) -> Option<String> {
    let escaped = |text: &str| ldap3::ldap_escape(text).into_owned();
    let patterns = config.groups.lead.iter();
    let patterns =
        patterns.map(|it| format!("(cn={}*{})", escaped(&it.before), escaped(&it.after)));
    let named = config.projects.values().flat_map(|project| &project.leads);
    let named = named.filter_map(|entry| entry.strip_prefix('@'));
    let named =
        named.map(|group| format!("(cn={})", escaped(&first_value(group).unwrap_or(group.into()))));
    let terms: String = patterns.chain(named).collect();
    (!terms.is_empty()).then(|| format!("(|{terms})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config() -> LoginConfig {
        let text = "groups.allow = ['hpc-users']
            groups.admin = ['CN=hpc-admins, ou=groups']
            groups.member = ['hpc-{project}']
            groups.lead = ['hpc-{project}-leads']
            projects.geo = { leads = ['@rock (pi)', 'hpc-users'] }";
        toml::from_str(text).unwrap()
    }

    fn rights(dns: &[&str]) -> Option<Rights> {
        Rights::of(&Vec::from_iter(dns.iter().filter_map(|dn| Group::at(dn))), &config())
    }

    #[test]
    fn groups_give_a_role_and_projects() {
        let groups = ["cn=HPC-Users", "cn=hpc-bio", "cn=hpc-chem-leads", "cn=rock (pi)", "cn=hpc-"];
        let projects = vec![("bio".into(), false), ("chem".into(), true), ("geo".into(), true)];
        assert_eq!(rights(&groups), Some(Rights { staff: None, projects }));
        assert_eq!(rights(&["cn=hpc-admins,ou=groups"]).unwrap().staff, Some(Staff::Admin));
        assert_eq!(rights(&["cn=hpc-admins,ou=clubs", "cn=hpc-bio"]), None);
        assert_eq!(lead_groups(&config()).unwrap(), r"(|(cn=hpc-*-leads)(cn=rock \28pi\29))");
    }
}
