//! Finds the slips in an expression that minijinja would let pass, or meet only in some jobs.
//!
//! It takes a misspelt name for "undefined", and orders any number before any text.

use jobgauge_model::{State, Unit};

use super::figures::{Figure, Kind, figures};

pub const UNITS: [(&str, f64); 7] = [
    ("minutes", 60.0),
    ("hours", 3600.0),
    ("days", 86_400.0),
    ("KiB", (1_u64 << 10) as f64),
    ("MiB", (1_u64 << 20) as f64),
    ("GiB", (1_u64 << 30) as f64),
    ("TiB", (1_u64 << 40) as f64),
];
const KEYWORDS: [&str; 9] = ["and", "or", "not", "in", "is", "if", "else", "true", "false"];
/// Not `default` or `defined`: an unknown figure never gets a value.
const FILTERS: [&str; 7] = ["abs", "round", "int", "min", "max", "lower", "length"];
const TESTS: [&str; 2] = ["startingwith", "endingwith"];
const COMPARISONS: [&str; 6] = ["==", "!=", "<=", ">=", "<", ">"];

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Number(&'a str),
    Text(&'a str),
    Sign(&'a str),
}

/// The figures that it names. It has compiled.
pub fn figures_in(source: &str) -> Result<Vec<&'static Figure>, String> {
    use Token::{Name, Sign};
    let (tokens, mut named) = (tokens(source), Vec::<&'static Figure>::new());
    for (place, token) in tokens.iter().enumerate() {
        let Name(name) = *token else { continue };
        let among = |what: &str, known: &[&str]| match known.contains(&name) {
            true => Ok(()),
            false => Err(format!("there is no {what} {name}; use one of {}", known.join(", "))),
        };
        match tokens[..place] {
            [.., Sign("|")] => among("filter", &FILTERS)?,
            [.., Sign(".")] => return Err(format!("a figure has no part .{name}")),
            _ if KEYWORDS.contains(&name) => {}
            [.., Name("is")] | [.., Name("is"), Name("not")] => among("test", &TESTS)?,
            _ if UNITS.iter().any(|unit| unit.0 == name) => {}
            _ => {
                let figure = Figure::named(name).ok_or_else(|| no_such_figure(name))?;
                check_comparison(figure, &tokens[place + 1..])?;
                if named.iter().all(|known| known.name != name) {
                    named.push(figure);
                }
            }
        }
    }
    Ok(named)
}

fn no_such_figure(name: &str) -> String {
    let shared = |known: &str| {
        let same = |(a, b): &(u8, u8)| a == b;
        let start = known.bytes().zip(name.bytes()).take_while(same).count();
        start + known.bytes().rev().zip(name.bytes().rev()).take_while(same).count()
    };
    let nearest = figures().map(|figure| figure.0).min_by_key(|known| usize::MAX - shared(known));
    let hint = nearest.filter(|known| shared(known) * 2 > name.len());
    let hint = hint.map(|known| format!(" (is it {known}?)")).unwrap_or_default();
    format!("there is no figure {name}{hint}; `jobgauge explain figures` lists them")
}

/// `rest` is what follows the figure.
fn check_comparison(figure: &Figure, rest: &[Token]) -> Result<(), String> {
    let (sign, values) = match rest {
        [Token::Sign(sign), _, ..] if COMPARISONS.contains(sign) => (*sign, &rest[1..2]),
        [Token::Name("in"), Token::Sign("["), list @ ..]
        | [Token::Name("not"), Token::Name("in"), Token::Sign("["), list @ ..] => {
            ("in", list.split(|token| *token == Token::Sign("]")).next().unwrap_or_default())
        }
        _ => return Ok(()),
    };
    let name = &figure.name;
    values.iter().try_for_each(|value| match (figure.kind, *value) {
        (Kind::Number(_), Token::Text(text)) => Err(format!(
            "{name} is a number, and {text:?} is text; write it like 2 * hours or 16 * GiB"
        )),
        (Kind::Text, Token::Number(number)) => Err(format!("{name} is text; write '{number}'")),
        (Kind::Text, Token::Text(text)) if name == "state" && State::from_id(text).is_none() => {
            let states = State::ALL.map(State::id).join(", ");
            Err(format!("there is no state {text:?}; use one of {states}"))
        }
        (Kind::Number(Unit::Fraction), Token::Number(number))
            if sign.starts_with('<') && number.parse().is_ok_and(|n: f64| n >= 5.0) =>
        {
            let is_alone = matches!(rest.get(2), None | Some(Token::Name(_) | Token::Sign(")")));
            if is_alone { Err(format!("{name} is a fraction: 50 % is 0.5")) } else { Ok(()) }
        }
        _ => Ok(()),
    })
}

fn tokens(source: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut rest) = (Vec::new(), source.trim_start());
    while let Some(first) = rest.chars().next() {
        let is_of_word = |c: char| c.is_alphanumeric() || c == '_';
        let until = |end: Option<usize>| &rest[..end.unwrap_or(rest.len())];
        let (token, length) = if first == '"' || first == '\'' {
            let text = quoted(&rest[1..], first);
            (Token::Text(text), (text.len() + 2).min(rest.len()))
        } else if first.is_ascii_digit() {
            let number = until(rest.find(|c: char| !is_of_word(c) && c != '.'));
            (Token::Number(number), number.len())
        } else if is_of_word(first) {
            let name = until(rest.find(|c: char| !is_of_word(c)));
            (Token::Name(name), name.len())
        } else {
            let comparison = COMPARISONS.into_iter().find(|sign| rest.starts_with(sign));
            let sign = comparison.unwrap_or(&rest[..first.len_utf8()]);
            (Token::Sign(sign), sign.len())
        };
        tokens.push(token);
        rest = rest[length..].trim_start();
    }
    tokens
}

fn quoted(text: &str, quote: char) -> &str {
    let mut is_escaped = false;
    let end = text.find(|c: char| {
        let is_end = c == quote && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_end
    });
    &text[..end.unwrap_or(text.len())]
}
