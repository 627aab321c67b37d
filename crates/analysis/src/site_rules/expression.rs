//! Expressions over a job's figures, which minijinja works out.

use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use jobgauge_model::Fact;
use minijinja::value::{Object, ValueKind};
use minijinja::{Environment, UndefinedBehavior, Value};
use serde::Deserialize;

use super::figures::{Figure, Kind, number, plainly};
use super::syntax::{UNITS, figures_in};
use super::words::on_one_line;
use crate::case::{Case, Missing};

/// In instructions, of which the longest expression has a few thousand.
const FUEL: u64 = 100_000;
const FAILED: Missing = Missing("its formula has no value for this job, as when it divides by 0");

static LANGUAGE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut language = Environment::new();
    language.set_undefined_behavior(UndefinedBehavior::Strict);
    language.set_fuel(Some(FUEL));
    language.set_debug(false);
    for (name, size) in UNITS {
        language.add_global(name, size);
    }
    language
});

/// True or false.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Condition(Expression);

/// A number.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Amount(Expression);

/// Text with expressions in `{{ }}`.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Phrase {
    start: String,
    /// Each with the text that follows it.
    gaps: Vec<(Expression, String)>,
}

impl TryFrom<String> for Condition {
    type Error = String;
    fn try_from(source: String) -> Result<Self, String> {
        let kind = (ValueKind::Bool, "true or false, like cpus > 4");
        Expression::new(&source, Some(kind)).map(Self)
    }
}

impl Condition {
    pub fn holds(&self, case: &Case) -> Result<bool, Missing> {
        let value = self.0.value(case)?;
        (value.kind() == ValueKind::Bool).then(|| value.is_true()).ok_or(FAILED)
    }

    pub fn facts(&self, case: &Case) -> Vec<Fact> {
        self.0.figures.iter().filter_map(|figure| figure.fact(case)).collect()
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        to.write_str(&self.0.source)
    }
}

impl TryFrom<String> for Amount {
    type Error = String;
    fn try_from(source: String) -> Result<Self, String> {
        let kind = (ValueKind::Number, "a number, like core_hours / 2");
        Expression::new(&source, Some(kind)).map(Self)
    }
}

impl Amount {
    pub fn of(&self, case: &Case) -> Result<f64, Missing> {
        number(&self.0.value(case)?).ok_or(FAILED)
    }
}

impl TryFrom<String> for Phrase {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        let text =
            Some(on_one_line(&text)?).filter(|text| !text.is_empty()).ok_or("it is empty")?;
        let gap = |part: &str| {
            let (source, after) = part.split_once("}}").ok_or("a {{ lacks its }}")?;
            Ok::<_, String>((Expression::new(source, None)?, after.to_owned()))
        };
        let mut parts = text.split("{{");
        let start = parts.next().unwrap_or_default().into();
        Ok(Self { start, gaps: parts.map(gap).collect::<Result<_, _>>()? })
    }
}

impl Phrase {
    pub fn filled(&self, case: &Case) -> Result<String, Missing> {
        let mut text = self.start.clone();
        for (expression, after) in &self.gaps {
            let value = expression.value(case)?;
            text += &match Figure::named(&expression.source) {
                Some(figure) => figure.show(&value),
                None => plainly(&value),
            };
            text += after;
        }
        Ok(text)
    }
}

/// For a manual, which is of no job.
impl fmt::Display for Phrase {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        to.write_str(&self.start)?;
        self.gaps.iter().try_for_each(|(gap, after)| write!(to, "[{}]{after}", gap.source))
    }
}

struct Expression {
    source: String,
    figures: Vec<&'static Figure>,
    compiled: minijinja::Expression<'static, 'static>,
}

impl Expression {
    /// `wanted` is the kind of its value, and the words for that.
    fn new(source: &str, wanted: Option<(ValueKind, &str)>) -> Result<Self, String> {
        let source = on_one_line(source)?;
        let in_words = |error: minijinja::Error| {
            let cause = error.detail().map_or_else(|| error.kind().to_string(), String::from);
            format!("{cause}, in {source:?}")
        };
        let compiled = LANGUAGE.compile_expression_owned(source.clone()).map_err(in_words)?;
        let figures = figures_in(&source)?;
        // Made-up jobs of several sizes take several ways through it.
        for size in [0.0137, 7.31, 1.93e13] {
            let made_up = figures.iter().zip(1_u32..).map(|(figure, place)| {
                let value = match figure.kind {
                    Kind::Number(_) => Value::from(size * f64::from(place).sqrt()),
                    Kind::Text => Value::from("text"),
                    Kind::Flag => Value::from(size > 1.0),
                    Kind::List => Value::from(["text"]),
                };
                (figure.name.as_str(), value)
            });
            let value = compiled.eval(Value::from_pairs(made_up)).map_err(in_words)?;
            if let Some((_, words)) = wanted.filter(|(kind, _)| *kind != value.kind()) {
                return Err(format!("{source:?} must be {words}"));
            }
        }
        Ok(Self { source, figures, compiled })
    }

    /// An unknown figure matters only if it is reached, which `and` and `or` may prevent.
    fn value(&self, case: &Case) -> Result<Value, Missing> {
        let values = self.figures.iter().map(|&figure| (figure.name.as_str(), figure.read(case)));
        let job = Arc::new(Figures { values: values.collect(), lacking: OnceLock::new() });
        let value = self.compiled.eval(Value::from_dyn_object(job.clone()));
        job.lacking.get().map_or(value.map_err(|_| FAILED), |missing| Err(*missing))
    }
}

/// Verdicts are made again when this changes.
impl fmt::Debug for Expression {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        write!(to, "{:?}", self.source)
    }
}

#[derive(Debug)]
struct Figures {
    values: Vec<(&'static str, Result<Value, Missing>)>,
    /// The first unknown one that was asked for.
    lacking: OnceLock<Missing>,
}

impl Object for Figures {
    fn get_value(self: &Arc<Self>, name: &Value) -> Option<Value> {
        let (_, value) = self.values.iter().find(|known| Some(known.0) == name.as_str())?;
        if let Err(missing) = value {
            self.lacking.get_or_init(|| *missing);
        }
        value.clone().ok()
    }
}
