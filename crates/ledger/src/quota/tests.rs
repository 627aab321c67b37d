use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Made up, in the layout of the `printf` calls of `lfs quota`.
const LUSTRE: &str = "\
Disk quotas for grp chem (gid 2001):
     Filesystem    used   quota   limit   grace   files   quota   limit   grace
       /scratch    1.5T*     1T      2T 6d23h1m2s     900    1000    2000       -
scratch-OST0000_UUID
                   1.5T       -      0k       -       -       -       -       -
/lustre/a/long/way
                [2048]       0       0       -     [0]     [0]     [0]       -
gid 2001 is using default file quota setting
Some errors happened when getting quota info. Some devices may be not working or deactivated. \
The data in \"[]\" is inaccurate.
";

const TOOLS: &str = "\
Disk quotas for user alice (uid 1001): 
     Filesystem  blocks   quota   limit   grace   files   quota   limit   grace
      /dev/sda2    2048*   1024    4096   6days      10       0       0        
10.0.0.1:/export/home /my 2 homes
                   1024    2048    4096              12*     10      20    none
      /dev/sdb1    4096*      0    4096              1k      2k      3k        
";

fn of_alice(printed: &str) -> Quotas {
    let quotas = read(printed, Timestamp::UNIX_EPOCH).unwrap().into_iter();
    let held = quotas.map(|quota| (Holder::User("alice".into()), quota)).collect();
    Quotas { held, problems: Vec::new() }
}

fn lines(printed: &str) -> Vec<String> {
    let line = |line: Line| format!("{}|{}|{}", line.filesystem, line.usage(), line.remark());
    of_alice(printed).lines().map(line).collect()
}

#[test]
fn a_blank_grace_does_not_shift_the_columns() {
    let expected = [
        "/dev/sda2|2 MiB of 1 MiB|1 MiB over; writes fail in 6d",
        "/my 2 homes|1 MiB of 2 MiB|",
        "/my 2 homes|12 of 10 files|full, 2 files over",
        "/dev/sdb1|4 MiB of 4 MiB|full",
        "/dev/sdb1|1,000 of 2,000 files|",
    ];
    assert_eq!(lines(TOOLS), expected);
    assert_eq!(lines(&format!("\u{feff}Welcome\n{TOOLS}").replace('\n', "\r\n")), expected);
    assert_eq!(lines("Disk quotas for user alice (uid 1001): none\n"), [""; 0]);
}

/// What quota-tools 4.06 printed for made-up answers of the kernel: plainly, with -s, and with -p -w.
#[test]
fn the_real_tool_says_the_same_in_each_of_its_layouts() {
    let now = Timestamp::from_second(1_798_237_013).unwrap();
    for layout in include_str!("quota-tools.txt").split("\n\n") {
        let quotas = read(layout, now).unwrap();
        let standings: Vec<_> = quotas.iter().map(|it| (&*it.filesystem, it.standing())).collect();
        let (long, full) = ("/usr/share/common-licenses", Standing::Full);
        let expected =
            [("/home", Standing::Over), (long, full), ("/opt", full), ("/srv", Standing::Within)];
        assert_eq!(standings, expected);
        let (home, files) = (quotas[0].bytes.unwrap(), quotas[2].files.unwrap());
        assert_eq!((home.used, home.grace_s), (52 << 30, Some(6 * 86_400)));
        assert_eq!((files.used, files.grace_s.unwrap() / 100), (150_000, 72));
    }
}

#[test]
fn lustre_has_units_doubts_and_rows_for_its_disks() {
    let Quotas { held, .. } = of_alice(LUSTRE);
    let bytes = Allowance {
        used: 3 << 39,
        soft: Some(1 << 40),
        hard: Some(2 << 40),
        grace_s: Some(601_262),
    };
    assert_eq!((held.len(), held[0].1.bytes, held[1].1.files), (2, Some(bytes), None));
    assert_eq!(lines(LUSTRE)[2], "/lustre/a/long/way|at least 2 MiB, no limit|");
}

#[test]
fn a_sites_json_reads_and_nonsense_does_not() {
    let json =
        r#"{"schema":1,"quotas":[{"filesystem":"/p","files":{"used":95,"soft":0,"hard":100}}]}"#;
    assert_eq!(lines(json), ["/p|95 of 100 files|5 files left"]);
    let error = |printed: &str| read(printed, Timestamp::UNIX_EPOCH).unwrap_err();
    assert!(error(&json.replace(":1,", ":2,")).contains("schema is 2"));
    assert!(error(&TOOLS.replace("1024    4096   6days", "")).contains("line 3"));
    assert!(error("no such user").contains("neither"));
}

#[test]
fn the_quota_that_a_failed_write_names_comes_first() {
    let why = explain_failed_write(&of_alice(TOOLS), "/my 2 homes/x: Disk quota exceeded").unwrap();
    let first = "the quota of user alice on /my 2 homes is at 12 of 10 files (full, 2 files over)";
    assert!(why.starts_with(&format!("Today, which may differ from when the job ran, {first}")));
    let roomy = of_alice("/home 50 100 200 1 0 0");
    assert!(explain_failed_write(&roomy, "Disk quota exceeded").unwrap().contains("has 50 %"));
    assert_eq!(explain_failed_write(&roomy, "No space left on device"), None);
}

#[test]
fn a_name_is_one_argument_and_never_an_option() {
    let command = &QuotaCommand::usual(true, &[])[1];
    let words = |name: &str| command.words_for(&Holder::Project(name.into()));
    assert_eq!(words("chem").unwrap(), ["quota", "--show-mntpoint", "-g", "chem"]);
    assert_eq!(["-v", "a b", "a;b", "../x", ""].map(words), [const { None }; 5]);
    assert_eq!(command.words_for(&Holder::User("alice".into())), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_row_is_refused_or_shown(row in r"/é( (\[?[0-9]{1,20}[kT]?\]?\*?|-|none|9days|1:é)){5,9}") {
        if read(&row, Timestamp::UNIX_EPOCH).is_ok() {
            prop_assert!(lines(&row).iter().all(|line| line.starts_with("/é")));
        }
    }
}
