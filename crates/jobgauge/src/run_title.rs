//! What a run is called: the command that does the work, not the `env` or `bash` before it.

use jobgauge_model::base_name;

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "zsh", "ksh"];
/// Each with those of its options whose value is a word of its own, and no number.
const WRAPPERS: [(&str, &[&str]); 9] = [
    ("env", &["-u", "--unset", "-C", "--chdir"]),
    ("exec", &["-a"]),
    ("nice", &[]),
    ("nohup", &[]),
    ("numactl", &["-i", "-m", "-N", "-C", "-p"]),
    ("stdbuf", &["-i", "-o", "-e"]),
    ("taskset", &[]),
    ("time", &["-o", "-f"]),
    ("timeout", &["-s", "--signal"]),
];
const SETTING_UP: [&str; 8] = ["cd", "export", "module", "ml", "source", ".", "set", "ulimit"];
const LONGEST_NAME: usize = 64;
const MOST_WORDS: usize = 200;

/// Only ever the name of a program or script, because other arguments can hold secrets.
pub fn of(command: &[impl AsRef<str>]) -> String {
    let words: Vec<&str> = command.iter().take(MOST_WORDS).map(AsRef::as_ref).collect();
    let own = base_name(words.first().unwrap_or(&""));
    behind(&words).unwrap_or(own).into()
}

/// The command that this one only starts.
fn behind<'a>(words: &[&'a str]) -> Option<&'a str> {
    let (program, arguments) = words.split_first().map(|(first, rest)| (base_name(first), rest))?;
    if SHELLS.contains(&program) {
        let operand =
            first_operand(arguments, &["-o", "-O", "-euo", "-eo", "--rcfile"], |_| false)?;
        let has = |letter| {
            arguments[..operand].iter().any(|word| {
                !word.starts_with("--") && word.contains(letter) && word.starts_with('-')
            })
        };
        return match (has('c'), has('s')) {
            (true, _) => named(&only_command(arguments[operand])?),
            (false, false) => named(&arguments[operand..=operand]),
            // The script comes on standard input, and these are its arguments.
            (false, true) => None,
        };
    }
    let (_, with_value) = WRAPPERS.iter().find(|wrapper| wrapper.0 == program)?;
    named(&arguments[first_operand(arguments, with_value, is_setting)?..])
}

fn named<'a>(words: &[&'a str]) -> Option<&'a str> {
    let name = base_name(words.first()?);
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "._+-".contains(c));
    behind(words).or(Some(name).filter(|_| is_plain && (1..=LONGEST_NAME).contains(&name.len())))
}

fn first_operand(
    arguments: &[&str],
    with_value: &[&str],
    skips: fn(&str) -> bool,
) -> Option<usize> {
    (0..arguments.len()).find(|&place| {
        let is_value = place > 0 && with_value.contains(&arguments[place - 1]);
        !(is_value || arguments[place].starts_with('-') || skips(arguments[place]))
    })
}

/// A variable, a duration, or a mask or list of cores.
fn is_setting(word: &str) -> bool {
    word.contains('=')
        || word.starts_with("0x")
        || word.trim_end_matches(['s', 'm', 'h', 'd']).parse::<f64>().is_ok()
        || word.chars().all(|c| c.is_ascii_digit() || ",-".contains(c))
}

/// The words of a shell line's one command. Of several, none stands for the whole.
fn only_command(line: &str) -> Option<Vec<&str>> {
    let commands = line.split([';', '|', '\n']).flat_map(|part| part.split("&&"));
    let mut commands = commands.filter_map(|command| {
        let words: Vec<_> = command.split_whitespace().take(MOST_WORDS).collect();
        let start = words.iter().position(|word| !word.contains('='))?;
        // A quoted value can go on in the next word.
        let is_sure = words[..start].iter().all(|word| !word.contains(['\'', '"', '(', '`', '\\']));
        (!SETTING_UP.contains(&words[start])).then(|| is_sure.then(|| words[start..].to_vec()))
    });
    commands.next()?.filter(|_| commands.next().is_none())
}

#[test]
fn a_run_is_named_after_what_does_the_work() {
    for (command, title) in [
        (&["/usr/bin/env", "-u", "X", "KEY=secret", "./md", "in"][..], "md"),
        (&["nice", "-n", "5", "timeout", "1.5h", "taskset", "-c", "0-3", "7z", "a"], "7z"),
        (&["bash", "-e", "jobs/align.sh", "x"], "align.sh"),
        (&["bash", "-lc", "cd run && N=2 exec ./md >log 2>&1"], "md"),
        (&["env", "A=1", "sh", "-c", "sleep 1; ./md"], "sh"),
        (&["sh", "-c", "KEY='my secret word' ./md"], "sh"),
        (&["sh", "-c", "$PROGRAM"], "sh"),
        (&["bash", "-s", "secret"], "bash"),
        (&["env"], "env"),
        (&["python3", "train.py"], "python3"),
    ] {
        assert_eq!(of(command), title, "{command:?}");
    }
}
