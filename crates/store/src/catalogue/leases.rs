//! Duties that one server has at a time, and loses when it falls silent.

use std::time::Duration;

use super::Catalogue;
use crate::Result;

impl Catalogue {
    /// Takes or renews a lease, unless another's still runs. Says whether `holder` has it now.
    pub fn lease(&self, duty: &str, holder: &str, term: Duration) -> Result<bool> {
        const TAKE: &str = "INSERT INTO leases VALUES (?1, ?2, ?3 + ?4)
            ON CONFLICT (duty) DO UPDATE SET holder = excluded.holder, expires = excluded.expires
            WHERE leases.holder = ?2 OR leases.expires <= ?3";
        let term = term.as_millis() as i64;
        self.database.write_beside_others(|sql| {
            Ok(sql.execute(TAKE, &[&duty, &holder, &sql.now()?, &term])? > 0)
        })
    }

    pub fn give_up_lease(&self, duty: &str, holder: &str) -> Result<()> {
        let statement = "DELETE FROM leases WHERE duty = ?1 AND holder = ?2";
        self.database.write_beside_others(|sql| sql.execute(statement, &[&duty, &holder]).map(drop))
    }

    /// The duties that somebody has now, each with its holder.
    pub fn leases(&self) -> Result<Vec<(String, String)>> {
        let query = "SELECT duty, holder FROM leases WHERE expires > ?1 ORDER BY duty";
        self.database
            .read(|sql| sql.rows(query, &[&sql.now()?], |cells| Ok((cells.get(0)?, cells.get(1)?))))
    }
}

#[test]
fn a_lease_has_one_holder_until_it_ends_or_is_given_up() {
    let folder = tempfile::tempdir().unwrap();
    let catalogue = &Catalogue::open(&folder.path().join("db")).unwrap();
    let take = |holder: &str, seconds| {
        catalogue.lease("work", holder, Duration::from_secs(seconds)).unwrap()
    };
    assert!(take("late", 0));
    let won: Vec<_> = std::thread::scope(|threads| {
        let tries =
            ["a", "b", "c", "d"].map(|it| threads.spawn(move || take(it, 600).then_some(it)));
        tries.into_iter().filter_map(|one| one.join().unwrap()).collect()
    });
    let [winner] = won[..] else { panic!("{won:?}") };
    catalogue.give_up_lease("work", "late").unwrap();
    assert!(take(winner, 600) && !take("late", 600));
    assert_eq!(catalogue.leases().unwrap(), [("work".into(), winner.into())]);
    catalogue.give_up_lease("work", winner).unwrap();
    assert!(take("late", 600));
}
