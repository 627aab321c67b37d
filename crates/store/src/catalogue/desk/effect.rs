//! What users were told about their waste, and how they ran their jobs before and after.

use jiff::Timestamp;
use jobgauge_model::Text;

use crate::catalogue::Catalogue;
use crate::catalogue::query::Arguments;
use crate::{Result, Sight};

/// A user, and a letter that reached them.
#[derive(Clone, Debug, PartialEq)]
pub struct Notified {
    pub user: Text,
    /// The latest such letter.
    pub at: Timestamp,
    pub letters: u64,
}

/// Some ended runs of one user. Each share is weighed by the hours of the runs for which it is known.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Habits {
    pub jobs: u64,
    pub core_hours: f64,
    pub gpu_hours: f64,
    pub cores_wasted: Option<f64>,
    pub gpus_idle: Option<f64>,
    pub memory_unused: Option<f64>,
}

impl Catalogue {
    /// Those who were sent a letter of one of these kinds, or just one of them; the latest first.
    pub fn notified(
        &self,
        kinds: &[&str],
        user: Option<&str>,
        most: usize,
    ) -> Result<Vec<Notified>> {
        let mut arguments = Arguments::default();
        let kinds = arguments.add_each(kinds).join(", ");
        let whose = user.map(|user| format!("AND user_name = {}", arguments.add(user)));
        let (whose, most) = (whose.unwrap_or_default(), arguments.add(most));
        let query = format!(
            "SELECT user_name, max(finished) AS latest, count(DISTINCT letter) FROM outbox
             WHERE state = 'sent' AND kind IN ({kinds}) {whose}
             GROUP BY user_name ORDER BY latest DESC, user_name LIMIT {most}"
        );
        self.database.read(|sql| {
            sql.rows(&query, &arguments.params(), |cells| {
                Ok(Notified { user: cells.get(0)?, at: cells.get(1)?, letters: cells.get(2)? })
            })
        })
    }

    /// Of the runs that began at or after `began_from`, and ended within `ended`. Short ones are
    /// left out.
    pub fn habits(
        &self,
        sight: &Sight,
        user: &str,
        began_from: Timestamp,
        ended: std::ops::Range<Timestamp>,
    ) -> Result<Habits> {
        const CORES: &str = "cpus * elapsed / 3600";
        const GPUS: &str = "gpus * elapsed / 3600";
        let mut arguments = Arguments::default();
        let (user, began) = (arguments.add(user), arguments.add(began_from));
        let (from, to) = (arguments.add(ended.start), arguments.add(ended.end));
        let known = |figure, hours| format!("sum(CASE WHEN {figure} IS NOT NULL THEN {hours} END)");
        let unused = |share, hours| {
            format!("sum(CASE WHEN {share} >= 1 THEN 0 ELSE (1 - {share}) * {hours} END)")
        };
        let query = format!(
            "SELECT count(*), sum({CORES}), sum({GPUS}), sum(waste), {}, {}, {}, {}, {}
             FROM runs r INDEXED BY runs_by_user_name
             WHERE is_short = 0 AND user_name = {user} AND at >= {began} AND at < {to}
               AND ended >= {from} AND ended < {to} AND {}",
            known("waste", CORES),
            unused("gpu_efficiency", GPUS),
            known("gpu_efficiency", GPUS),
            unused("mem_efficiency", CORES),
            known("mem_efficiency", CORES),
            arguments.in_sight(sight),
        );
        let habits = self.database.read(|sql| {
            sql.row(&query, &arguments.params(), |cells| {
                let sum = |column| cells.get::<Option<f64>>(column);
                let share = |part| -> Result<_> {
                    let share = sum(part)?.zip(sum(part + 1)?).map(|(part, whole)| part / whole);
                    Ok(share.filter(|share| share.is_finite()).map(|share| share.clamp(0.0, 1.0)))
                };
                Ok(Habits {
                    jobs: cells.get(0)?,
                    core_hours: sum(1)?.unwrap_or(0.0),
                    gpu_hours: sum(2)?.unwrap_or(0.0),
                    cores_wasted: share(3)?,
                    gpus_idle: share(5)?,
                    memory_unused: share(7)?,
                })
            })
        });
        Ok(habits?.unwrap_or_default())
    }
}
