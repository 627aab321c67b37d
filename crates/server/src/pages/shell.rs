//! What surrounds every page. A page's template has a field `shell` and extends `layout.html`.

use std::sync::Arc;

use jiff::SignedDuration;
use jobgauge_analysis::SiteRules;
use jobgauge_model::{Severity, Text};
use jobgauge_monitor::Monitor;
use jobgauge_store::{Cluster, Principal, Role, SiteNotice};

use super::clock::Clock;
use super::links::{Links, encoded};
use crate::{App, Failure, Visitor};

/// Three polls of a `push` that asks every five minutes. The server is not told how often it does.
const LONGEST_SILENCE: SignedDuration = SignedDuration::from_mins(15);

pub struct Shell {
    pub title: String,
    pub links: Links,
    pub section: Section,
    pub viewer: Option<Viewer>,
    pub banners: Vec<Banner>,
    pub clusters: Vec<Cluster>,
    /// For the titles of findings.
    pub rules: Arc<SiteRules>,
}

/// The entry of the navigation that a page belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Home,
    Jobs,
    Analysis,
    Usage,
    Projects,
    Ranking,
    Desk,
    Clusters,
    Other,
}

pub struct Viewer {
    pub name: Text,
    pub role: &'static str,
    pub is_staff: bool,
    /// The first of those that they lead.
    pub project: Option<Text>,
    pub csrf: String,
    pub clock: Clock,
}

/// A fault that makes what the pages show incomplete, or the administrators' notice.
pub struct Banner {
    pub severity: Severity,
    pub headline: String,
    pub effect: String,
    /// For staff only, because it may name paths and other people's jobs.
    pub cause: Option<String>,
}

impl Shell {
    /// Makes the shell, and lets `draw` make the page, both on a thread that may block.
    pub async fn around<Page: Send + 'static>(
        app: &App,
        Visitor { principal, csrf }: Visitor,
        section: Section,
        title: impl Into<String>,
        draw: impl FnOnce(&Monitor, &Principal, Self) -> Result<Page, Failure> + Send + 'static,
    ) -> Result<Page, Failure> {
        let (base, title) = (app.base.clone(), title.into());
        app.blocking(move |monitor| {
            let shell = Self::new(monitor, &base, &principal, &csrf, title)?;
            draw(monitor, &principal, Self { section, ..shell })
        })
        .await
    }

    /// Reads the catalogue, so it blocks.
    pub fn new(
        monitor: &Monitor,
        base: &str,
        principal: &Principal,
        csrf: &str,
        title: impl Into<String>,
    ) -> jobgauge_store::Result<Self> {
        let clock = Clock::of(monitor);
        let clusters = monitor.store.catalogue.clusters()?;
        let storage = monitor.storage_problem().map(Banner::storage);
        let polls = monitor.config.follow.iter().map(|follow| (follow.interval * 3).as_secs());
        let patience =
            SignedDuration::from_secs(polls.max().unwrap_or(0) as i64).max(LONGEST_SILENCE);
        let schedulers = clusters.iter().filter_map(|one| Banner::scheduler(one, &clock, patience));
        let banners = storage.into_iter().chain(schedulers).map(|banner| Banner {
            cause: banner.cause.filter(|_| principal.is_staff()),
            ..banner
        });
        let notice = monitor.store.catalogue.site_notice(clock.now)?.map(Banner::from);
        let banners = banners.chain(notice).collect();
        let (name, role) = (principal.name.clone(), principal.role.id());
        let is_staff = principal.is_staff();
        let project = principal.projects.first().filter(|_| principal.role == Role::Lead).cloned();
        let viewer = Some(Viewer { name, role, is_staff, project, csrf: csrf.into(), clock });
        let rules = monitor.config.policy.rules().clone();
        Ok(Self { viewer, banners, clusters, rules, ..Self::anonymous(base, title) })
    }

    /// For the login page, and wherever the visitor is not known.
    pub fn anonymous(base: &str, title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            links: Links { base: base.into() },
            section: Section::Other,
            viewer: None,
            banners: Vec::new(),
            clusters: Vec::new(),
            rules: Arc::default(),
        }
    }

    /// If so, the page must say so, with `<span class="tag simulated">`.
    pub fn is_simulated(&self, cluster: &str) -> bool {
        self.clusters.iter().any(|known| known.name == cluster && known.is_simulated)
    }

    /// What a form sends back.
    pub fn csrf(&self) -> &str {
        self.viewer.as_ref().map_or("", |viewer| &viewer.csrf)
    }

    /// Each entry's label and path, and whether this page belongs to it.
    pub fn navigation(&self) -> Vec<(&'static str, String, bool)> {
        let Some(viewer) = &self.viewer else { return Vec::new() };
        let clusters = if self.clusters.len() > 1 { "Clusters" } else { "Cluster" };
        let project = viewer.project.as_ref().map(|name| format!("/projects/{}", encoded(name)));
        let entries = [
            ("Home", Some("/".into()), Section::Home),
            ("Jobs", Some("/jobs".into()), Section::Jobs),
            ("Analysis", Some("/analysis".into()), Section::Analysis),
            ("Usage", Some(format!("/users/{}", encoded(&viewer.name))), Section::Usage),
            ("Project", project, Section::Projects),
            ("Ranking", viewer.is_staff.then(|| "/ranking".into()), Section::Ranking),
            ("Desk", viewer.is_staff.then(|| "/desk".into()), Section::Desk),
            (clusters, Some("/clusters".into()), Section::Clusters),
        ];
        let entry = |(label, path, section): (_, Option<_>, _)| {
            Some((label, path?, self.section == section))
        };
        entries.into_iter().filter_map(entry).collect()
    }
}

impl From<SiteNotice> for Banner {
    fn from(notice: SiteNotice) -> Self {
        let severity = if notice.is_warning { Severity::Warning } else { Severity::Note };
        Self { severity, headline: "Notice:".into(), effect: notice.words, cause: None }
    }
}

impl Banner {
    fn storage(cause: String) -> Self {
        Self {
            severity: Severity::Error,
            headline: "The server cannot save data.".into(),
            effect: "New jobs and measurements are missing until it can.".into(),
            cause: Some(cause),
        }
    }

    fn scheduler(cluster: &Cluster, clock: &Clock, patience: SignedDuration) -> Option<Self> {
        let is_long_ago = |heard| clock.now.duration_since(heard) > patience;
        let is_silent = !cluster.is_simulated && cluster.heard.is_some_and(is_long_ago);
        let fault = match cluster.problem {
            Some(_) => "is unreachable, or answers only in part",
            None if is_silent => "has gone silent",
            None => return None,
        };
        Some(Self {
            severity: Severity::Warning,
            headline: format!("The scheduler of {} {fault}.", cluster.name),
            effect: match cluster.heard {
                Some(heard) => {
                    format!("Its jobs may be out of date: it was last heard {}.", clock.ago(heard))
                }
                None => "Its jobs appear once it answers.".into(),
            },
            cause: cluster.problem.clone(),
        })
    }
}

#[test]
fn a_scheduler_gets_a_banner_when_it_fails_or_falls_silent() {
    let clock = Clock { now: jiff::Timestamp::UNIX_EPOCH, zone: jiff::tz::TimeZone::UTC };
    let headline = |minutes: Option<i64>, problem: Option<&str>| {
        let heard = minutes.map(|minutes| clock.now - SignedDuration::from_mins(minutes));
        let problem = problem.map(Into::into);
        let cluster = Cluster { name: "alpha".into(), heard, problem, ..Cluster::default() };
        Banner::scheduler(&cluster, &clock, LONGEST_SILENCE)
            .map(|banner| banner.headline)
            .unwrap_or_default()
    };
    assert_eq!(
        headline(Some(1), Some("timed out")),
        "The scheduler of alpha is unreachable, or answers only in part."
    );
    assert_eq!(headline(Some(60), None), "The scheduler of alpha has gone silent.");
    assert_eq!(headline(Some(6), None), "");
    assert_eq!(headline(None, None), "", "an imported cluster has no scheduler to hear");
}
