use std::sync::Arc;

use jobgauge_model::{Channel, Frame, Scope};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const DEFAULTS: Defaults = Defaults { cluster: "alpha", precision: None, now: 7 };

fn frames(body: &str) -> Vec<Frame> {
    let deliveries = parse(body.as_bytes(), DEFAULTS).unwrap();
    deliveries.into_iter().flat_map(|delivery| delivery.frames).collect()
}

/// The first frame's names and values.
fn values(body: &str) -> Vec<(String, f64)> {
    let Frame { channels, values, .. } = frames(body).remove(0);
    channels.iter().map(|channel| channel.name.to_string()).zip(values).collect()
}

#[test]
fn reads_a_collectors_line() {
    let line = "cpu_user,cluster=demo,hostname=n001.example.org,type=hwthread,type-id=3,\
                unit=Percent value=97.5 1750000020";
    let (name, unit, id) = ("cpu_user".into(), "Percent".into(), Some("3".into()));
    let channels = [Channel { name, unit, scope: Scope::Hwthread, id, part: None }].into();
    let (host, at) = ("n001".into(), 1_750_000_020_000);
    let frames = vec![Frame { host, job: None, at, channels, values: vec![97.5] }];
    let delivery = Delivery { cluster: "demo".into(), frames, ..Delivery::default() };
    assert_eq!(parse(line.as_bytes(), DEFAULTS), Ok(vec![delivery]));
}

#[test]
fn devices_and_unknown_types_stay_apart() {
    let cases = [
        ("type=node,type-id=0,unit=", Scope::Node, None, None),
        ("type=node,type-id=1", Scope::Node, None, Some("type-id=1")),
        ("type=die,type-id=0", Scope::Node, None, Some("die=0")),
        ("type=memoryDomain,type-id=0", Scope::MemoryDomain, Some("0"), None),
        ("stype=network,stype-id=eth0", Scope::Node, None, Some("network=eth0")),
        ("port=1,device=mlx5_0", Scope::Node, None, Some("device=mlx5_0,port=1")),
        (
            "stype=mig,type=accelerator,type-id=3B:00.0",
            Scope::Accelerator,
            Some("3B:00.0"),
            Some("mig"),
        ),
    ];
    for (tags, scope, id, part) in cases {
        let channel = frames(&format!("m,host=n1,{tags} value=1"))[0].channels[0].clone();
        let found = (channel.scope, channel.id.as_deref(), channel.part.as_deref());
        assert_eq!(found, (scope, id, part), "{tags}");
    }
}

#[test]
fn reads_each_type_of_field() {
    let line =
        r#"m,host=n1 value=-1.5e3,a=-2i,b=18446744073709551615u,c=T,d=false,e="1, \"x\\",f=NaN"#;
    let expected =
        [("m", -1500.0), ("m_a", -2.0), ("m_b", u64::MAX as f64), ("m_c", 1.0), ("m_d", 0.0)];
    assert_eq!(values(line), expected.map(|(name, value)| (name.to_owned(), value)));
}

#[test]
fn passes_over_what_is_no_sample() {
    let body =
        "\u{feff}# note\r\n\r\n \t\njob,function=start_job event=\"{}\" 1\r\nm,host=a value=nan\n";
    assert_eq!(parse(body.as_bytes(), DEFAULTS), Ok(Vec::new()));
    assert_eq!(values(&format!("{body} m,host=a  value=2  1750000000 \r\n")), [("m".into(), 2.0)]);
}

#[test]
fn tells_the_precision_by_magnitude_unless_it_is_given() {
    let at = |timestamp: &str, precision| {
        let (line, defaults) =
            (format!("m,host=a value=1 {timestamp}"), Defaults { precision, ..DEFAULTS });
        parse(line.as_bytes(), defaults).unwrap()[0].frames[0].at
    };
    assert_eq!(at("1750000000", None), 1_750_000_000_000);
    for timestamp in ["1750000000123", "1750000000123456", "1750000000123456789"] {
        assert_eq!(at(timestamp, None), 1_750_000_000_123);
    }
    assert_eq!((at("1750000000", Precision::from_id("ms")), at("", None)), (1_750_000_000, 7));
}

#[test]
fn like_hosts_share_their_channels_whatever_the_order_and_the_later_value_stands() {
    let frames = frames(
        "b,host=x value=1\na,host=y value=2\na,host=x value=3\nb,host=y value=4\nb,host=x value=5",
    );
    assert!(Arc::ptr_eq(&frames[0].channels, &frames[1].channels));
    assert_eq!(
        frames.iter().map(|frame| &frame.values).collect::<Vec<_>>(),
        [&[3.0, 5.0], &[2.0, 4.0]]
    );
}

#[test]
fn a_bad_line_is_named_with_its_cause() {
    let long = format!("m,host=a,b={} value=1", "é".repeat(600));
    let cases = [
        ("garbage", "there is no field"),
        ("m,host=a 1750000000", r#""1750000000" is not a field"#),
        (",host=a value=1", "the metric has no name"),
        ("m,host value=1", r#""host" is not a tag"#),
        ("m,host= value=1", r#"the tag "host" has no value"#),
        ("m,host=a,host=b value=1", "given twice"),
        ("m value=1", "no hostname tag"),
        ("m,host=../a value=1", "not the name of a host"),
        ("m,host=a value=1,", "a field has no name"),
        ("m,host=a value=1,5", r#""5" is not a field"#),
        ("m,host=a value=", "not a finite number"),
        ("m,host=a value=1e999", "not a finite number"),
        ("m,host=a value=1.5i", "not a finite number"),
        (r#"m,host=a value="x\""#, "has no end"),
        (r#"m,host=a value="x"5"#, "not a timestamp"),
        ("m,host=a value=1 1750000000.5", "not a timestamp"),
        (&long, "longer than 1024 bytes"),
    ];
    for (line, cause) in cases {
        let error =
            parse(format!("m,host=a value=1\n\n{line}\n").as_bytes(), DEFAULTS).unwrap_err();
        assert!(error.line == 3 && error.cause.contains(cause), "{line}: {error}");
    }
    assert_eq!(parse(b"\n\xff", DEFAULTS).unwrap_err().to_string(), "line 2: it is not UTF-8 text");
}

fn escaped(text: &str) -> String {
    text.chars().flat_map(|c| ",= \\".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn names_and_values_come_back_as_written(
        name in r#"[aé,= \\"]{1,6}"#,
        unit in r#"[aé,= \\"]{1,6}"#,
        value in prop::num::f64::NORMAL | prop::num::f64::NEGATIVE | prop::num::f64::POSITIVE,
    ) {
        let frames = frames(&format!("{},host=a,unit={} value={value:e}", escaped(&name), escaped(&unit)));
        let channel = &frames[0].channels[0];
        prop_assert_eq!((channel.name.as_str(), channel.unit.as_str()), (&*name, &*unit));
        prop_assert_eq!(&frames[0].values, &[value]);
    }

    /// A second space changes no meaning, but makes a line go through the grammar.
    #[test]
    fn a_line_that_was_seen_before_means_what_the_grammar_says(
        body in concat!(
            r"([mn](,cluster=[cd]|,host=[ab]|,type=core)?,host(name)?=(a|b|a\.x|a\\,b|a=|\.|)",
            r"(,type-id=[12]|,hostname=c|,unit=)? value=(1|2i|-0|T|nan|inf|1,x=2)( 1| 2| x|)\n){1,3}",
        ),
    ) {
        let by_grammar = parse(body.replace(" value", "  value").as_bytes(), DEFAULTS);
        for _ in 0..2 {
            prop_assert_eq!(&parse(body.as_bytes(), DEFAULTS), &by_grammar);
        }
    }

    #[test]
    fn so_does_one_that_begins_and_ends_as_the_line_before(
        body in concat!(
            r"((m|n|m |m\\)(,cluster=c)?,hostname=ab?(|\.x|,unit=u|,unit=u v|,cluster=d|,host=b)",
            r" value=(1|2|1 value=2|1,value=2) 1?1\n){2,4}",
        ),
    ) {
        let read = |body: &str| parse(body.as_bytes(), DEFAULTS).map_err(|error| error.line);
        let by_grammar = read(&body.replace(" 1\n", "  1\n").replace(" 11\n", "  11\n"));
        for _ in 0..2 {
            prop_assert_eq!(&read(&body), &by_grammar);
        }
    }

    #[test]
    fn anything_gives_whole_frames_or_a_line_that_exists(
        body in r#"(m,host=a([,= \\"é1]|,type=| value=| v=1| 99999999999){0,6}\n?){0,3}"#,
    ) {
        match parse(body.as_bytes(), DEFAULTS) {
            Ok(deliveries) => for frame in deliveries.iter().flat_map(|delivery| &delivery.frames) {
                prop_assert_eq!(frame.channels.len(), frame.values.len());
                prop_assert!(frame.channels.is_sorted_by(|a, b| a < b));
            },
            Err(error) => prop_assert!(error.line <= body.lines().count()),
        }
    }
}
