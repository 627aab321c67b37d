use super::*;

const STEPS: [&str; 2] = ["CREATE TABLE t (n BIGINT)", "INSERT INTO t VALUES (7)"];

fn numbers(database: &Database) -> Vec<i64> {
    database.read(|sql| sql.values("SELECT n FROM t", &[])).unwrap()
}

#[test]
fn each_migration_is_applied_once_however_many_open_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| assert_eq!(numbers(&Database::open(&path, &STEPS).unwrap()), [7]));
        }
    });
}

#[test]
fn an_older_file_is_brought_up_to_date_and_a_later_one_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    assert!(numbers(&Database::open(&path, &STEPS[..1]).unwrap()).is_empty());
    assert_eq!(numbers(&Database::open(&path, &STEPS).unwrap()), [7]);
    let refusal = Database::open(&path, &STEPS[..1]).err();
    assert!(matches!(refusal, Some(Error::TooNew { found: 2, known: 1, .. })));
}

#[test]
fn a_failed_write_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(&folder.path().join("db"), &STEPS).unwrap();
    assert!(database.write(|sql| sql.script("DELETE FROM t; DELETE FROM absent")).is_err());
    assert_eq!(numbers(&database), [7]);
}

#[test]
fn a_file_of_another_kind_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("notes.txt");
    std::fs::write(&path, "not a database ".repeat(100)).unwrap();
    assert!(Database::open_file(&path, &STEPS).err().unwrap().to_string().contains("notes.txt"));
}

#[test]
fn writers_in_several_processes_take_turns() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Database::open(&folder.path().join("db"), &STEPS).unwrap();
    let raise = |sql: &Sql| {
        let n: Option<i64> = sql.value("SELECT n FROM t", &[])?;
        sql.execute("UPDATE t SET n = ?1 + 1", &[&n])
    };
    std::thread::scope(|threads| {
        for database in [open(), open(), open()] {
            threads.spawn(move || (0..20).for_each(|_| _ = database.write(raise).unwrap()));
        }
    });
    assert_eq!(numbers(&open()), [67]);
}

#[test]
fn sums_and_odd_text_come_back_as_they_are() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(&folder.path().join("db"), &STEPS).unwrap();
    for n in [0, -7, 9_993, 100_000_000 - 7, i64::MAX - 7, i64::MIN] {
        let sum = database.read(|sql| sql.value("SELECT sum(n) + ?1 FROM t", &[&n]));
        assert_eq!(sum.unwrap(), Some(n + 7));
    }
    let mean = database.read(|sql| sql.value("SELECT avg(n) / -1000 FROM t", &[]));
    assert!((mean.unwrap().unwrap_or(0.0_f64) + 0.007).abs() < 1e-15);
    let text = "it's ?1 \\ $2 -- é";
    let echo = database.read(|sql| sql.value("SELECT ?2 || '?1'", &[&0_i64, &text]));
    assert_eq!(echo.unwrap(), Some(format!("{text}?1")));
    assert!(!database.read(|sql| sql.exists("SELECT 1 WHERE 'a' = ?1", &[&"a\0"])).unwrap());
}
