//! Puts a letter into words, with the site's templates or the built-in ones.

use std::path::Path;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value};

use crate::references::{self, Reference};
use crate::setup::read_text;
use crate::{Kind, Letter, SetupError, sample};

macro_rules! built_in {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../templates/", $name)))),*] };
}

/// Each file's name and text. The first line of a kind's `.txt` is its subject.
pub const BUILT_IN: &[(&str, &str)] = built_in![
    "layout.txt" "layout.html" "items.txt" "items.html" "digest.txt" "digest.html"
    "job.txt" "job.html" "warning.txt" "warning.html" "cancelled.txt" "cancelled.html"
    "grant.txt" "grant.html" "end-of-job.txt"
];

/// Steps of the engine for one text. The built-in digest takes a few thousand.
const FUEL: u64 = 1_000_000;
const COLUMNS: usize = 76;

pub(crate) struct Templates(Environment<'static>);

#[derive(Default)]
pub(crate) struct Words {
    pub subject: String,
    pub text: String,
    pub html: Option<String>,
}

impl Words {
    fn announcing(self, letter: &Letter) -> Result<Self, Error> {
        let says_all = |body: &String| {
            let unwrapped = body.split_whitespace().collect::<Vec<_>>().join(" ");
            letter.cancel_at.iter().chain(&letter.cancel_ids).all(|it| unwrapped.contains(it))
        };
        let is_warning = letter.kind == Kind::Warning;
        if is_warning && !(says_all(&self.text) && self.html.iter().all(says_all)) {
            let cause = "warning.txt and warning.html must show `cancel_at` and `cancel_ids`";
            return Err(Error::new(ErrorKind::InvalidOperation, cause));
        }
        Ok(self)
    }
}

impl Templates {
    /// A file in `folder` replaces the built-in one of its name.
    pub fn load(folder: Option<&Path>) -> Result<Self, SetupError> {
        let placed = |error: Error| fault(folder.unwrap_or("built-in".as_ref()), &error);
        let mut templates = Self::built_in().map_err(placed)?;
        let Some(folder) = folder else { return Ok(templates) };
        let entries = folder.read_dir().map_err(|error| SetupError::new(folder, None, error))?;
        for path in entries.flatten().map(|entry| entry.path()) {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if name.starts_with('.') || !(name.ends_with(".txt") || name.ends_with(".html")) {
                continue;
            }
            if BUILT_IN.iter().all(|(known, _)| *known != name) {
                let cause = "no template has this name; `jobgauge notify templates` lists them";
                return Err(SetupError::new(&path, None, cause));
            }
            templates.0.add_template_owned(name, read_text(&path)?).map_err(placed)?;
        }
        for (name, template) in templates.0.templates() {
            // This also covers the branches that no sample takes.
            let used = template.undeclared_variables(false).into_iter();
            if let Some(unknown) = used.filter(|name| !templates.is_variable(name)).min() {
                let line = line_of(&unknown, template.source());
                let cause = format_args!("there is no variable `{unknown}`");
                return Err(SetupError::new(&folder.join(name), line, cause));
            }
            let used = references::of(template.source());
            if let Some(Reference { kind, name: unknown, line }) =
                used.into_iter().find(|it| !templates.knows(it))
            {
                let cause = format_args!("unknown {kind} `{unknown}`");
                return Err(SetupError::new(&folder.join(name), Some(line), cause));
            }
        }
        for letter in Kind::ALL.into_iter().flat_map(sample::letters) {
            let words = templates.try_render(&letter).map_err(placed)?;
            if words.subject.is_empty() && letter.kind != Kind::EndOfJob {
                let path = folder.join(format!("{}.txt", letter.kind.id()));
                return Err(SetupError::new(&path, Some(1), "it must begin with `Subject: ...`"));
            }
        }
        Ok(templates)
    }

    /// A site's template that fails on a real letter, or leaves out a cancellation that the letter
    /// announces, gives way to the built-in one.
    pub fn render(&self, letter: &Letter) -> Words {
        let words = self.try_render(letter).and_then(|words| words.announcing(letter));
        let words = words.or_else(|error| {
            tracing::warn!("{}; using the built-in template", fault("".as_ref(), &error));
            Self::built_in()?.try_render(letter)
        });
        words.unwrap_or_else(|error| Words { text: error.to_string(), ..Words::default() })
    }

    fn built_in() -> Result<Self, Error> {
        let mut engine = Environment::new();
        engine.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        engine.set_undefined_behavior(UndefinedBehavior::Strict);
        engine.set_fuel(Some(FUEL));
        // Only then does an error know which part of its line is meant.
        engine.set_debug(true);
        engine.add_filter("wrap", wrap);
        engine.add_filter("sentence", sentence);
        engine.add_filter("link", link);
        engine.add_filter("code", |text: &str| {
            Value::from_safe_string(jobgauge_render::html::with_code(text))
        });
        engine.add_filter("counted", |number: u64, noun: &str| {
            jobgauge_model::count(number, noun).to_string()
        });
        BUILT_IN.iter().try_for_each(|(name, source)| engine.add_template(name, source))?;
        Ok(Self(engine))
    }

    fn try_render(&self, letter: &Letter) -> Result<Words, Error> {
        let values = Value::from(Serde(letter));
        let render = |ending: &str| {
            self.0.get_template(&format!("{}.{ending}", letter.kind.id()))?.render(values.clone())
        };
        let whole = render("txt")?;
        let headed = whole.trim_start().strip_prefix("Subject:").and_then(|s| s.split_once('\n'));
        let (subject, text) = headed.unwrap_or(("", &whole));
        Ok(Words {
            subject: subject.trim().into(),
            text: format!("{}\n", text.trim_start_matches('\n').trim_end()),
            html: (letter.kind != Kind::EndOfJob).then(|| render("html")).transpose()?,
        })
    }

    fn knows(&self, Reference { kind, name, .. }: &Reference) -> bool {
        if *kind == "template" {
            return self.0.get_template(name).is_ok();
        }
        let answer = self.0.render_str(&format!("{{{{ 1 if {name:?} is {kind} else 0 }}}}"), ());
        answer.is_ok_and(|answer| answer == "1")
    }

    fn is_variable(&self, name: &str) -> bool {
        let is_set_in = |source: &str| {
            source.split("set ").skip(1).any(|rest| rest.split([' ', '=']).next() == Some(name))
        };
        serde_json::to_value(Letter::default()).is_ok_and(|fields| fields.get(name).is_some())
            || matches!(name, "super" | "self" | "loop" | "caller")
            || self.0.globals().any(|(global, _)| global == name)
            || self.0.templates().any(|(_, template)| is_set_in(template.source()))
    }
}

/// An error in an included file comes wrapped in one for each file around it.
fn fault(folder: &Path, error: &Error) -> SetupError {
    let inner = std::error::Error::source(error).and_then(|inner| inner.downcast_ref::<Error>());
    if let Some(inner) = inner.filter(|inner| inner.name().is_some()) {
        return fault(folder, inner);
    }
    let part = || error.template_source()?.get(error.range()?);
    let cause = match (error.kind(), part(), error.detail()) {
        (ErrorKind::UndefinedError, Some(part), _) => format!("`{part}` is not defined"),
        (kind, _, Some(detail)) => format!("{kind}: {detail}"),
        (kind, ..) => kind.to_string(),
    };
    SetupError::new(&folder.join(error.name().unwrap_or_default()), error.line(), cause)
}

/// The first line that has the word inside a tag, or else at all.
fn line_of(word: &str, source: &str) -> Option<usize> {
    let has =
        |text: &str| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|w| w == word);
    let in_tag = |line: &str| line.split('{').skip(1).filter_map(|t| t.split('}').next()).any(has);
    source.lines().position(in_tag).or_else(|| source.lines().position(has)).map(|line| line + 1)
}

/// Breaks lines at spaces only, so that links and options stay whole. `label` leads the first.
fn wrap(text: &str, label: Option<&str>) -> String {
    let label = label.unwrap_or_default();
    let indent = " ".repeat(label.chars().count());
    let options = textwrap::Options::new(COLUMNS).initial_indent(label).subsequent_indent(&indent);
    let options = options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(text.trim(), options.word_separator(textwrap::WordSeparator::AsciiSpace))
}

/// Escapes a URL for an attribute but keeps its slashes, which mail filters expect to see.
fn link(url: &str) -> Value {
    Value::from_safe_string(minijinja::HtmlEscape(url).to_string().replace("&#x2f;", "/"))
}

/// A capital, unless the first word is a name such as `node02`.
fn sentence(text: &str) -> String {
    let is_word = |word: &str| word.chars().all(|c| c.is_ascii_lowercase());
    match text.split_at_checked(1).filter(|_| text.split(' ').next().is_some_and(is_word)) {
        Some((first, rest)) => first.to_uppercase() + rest,
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(files: &[(&str, &str)]) -> Result<Templates, String> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let path = format!("{}/", folder.path().display());
        Templates::load(Some(folder.path())).map_err(|error| error.to_string().replace(&path, ""))
    }

    #[test]
    fn the_built_in_ones_pass_as_a_sites_own() {
        assert_eq!(load(BUILT_IN).err(), None);
    }

    #[test]
    fn a_template_may_set_a_variable_for_one_that_it_includes() {
        let outer = ("end-of-job.txt", "{% set mark = '>' %}{% include 'items.txt' %}");
        let inner = ("items.txt", "{% if kind == 'end-of-job' %}{{ mark }}{% endif %}");
        assert_eq!(load(&[outer, inner]).err(), None);
    }

    #[test]
    fn a_mistake_is_named_with_its_file_and_line() {
        for (name, text, expected) in [
            ("digest.txt", "Subject: a\n\n{% if %}", "digest.txt:3: syntax error"),
            ("job.html", "a nme\n{% if false %}{{ nme }}{% endif %}", "job.html:2: there is no"),
            ("items.txt", "{% for i in items %}\n{{ i.titel }}{% endfor %}", "items.txt:2: `"),
            ("layout.html", "\n{{ user|shout }}", "layout.html:2: unknown filter"),
            (
                "job.html",
                "{% if 0 %}\n{{ user|nofilter }}{% endif %}",
                "job.html:2: unknown filter",
            ),
            ("job.html", "{% if 0 %}{{ 1\nis not big }}{% endif %}", "job.html:2: unknown test"),
            (
                "job.html",
                "{% if 0 %}{% include 'x.txt' %}{% endif %}",
                "job.html:1: unknown template",
            ),
            ("grant.txt", "Dear {{ user }}", "grant.txt:1: it must begin with"),
            ("digets.txt", "", "digets.txt: no template has this name"),
            ("job.txt", "{% include 'job.txt' %}", "job.txt:1: "),
        ] {
            let error = load(&[(name, text)]).err().unwrap_or_default();
            assert!(error.starts_with(expected), "{text}: {error}");
        }
    }

    #[test]
    fn a_warning_cannot_leave_out_a_cancellation() {
        let [plain, threat] = sample::letters(Kind::Warning);
        for (name, own) in [
            ("warning.txt", "Subject: Ours\n\nOurs {{ cancel_ids }}"),
            ("warning.txt", "Subject: Ours\n\nOurs {{ cancel_at }}"),
            ("warning.html", "Ours"),
        ] {
            let templates = load(&[(name, own)]).unwrap();
            let whole = |letter| {
                let words = templates.render(letter);
                words.text + &words.html.unwrap()
            };
            assert!(whole(&plain).contains("Ours"));
            assert!(!whole(&threat).contains("Ours") && whole(&threat).contains("4711, 4712"));
        }
    }

    #[test]
    fn a_template_that_fails_on_a_real_letter_gives_way() {
        let own = "\u{feff}Subject: Ours\r\n\r\n{% if user == 'bob' %}{{ user.x.y }}{% endif %}";
        let templates = load(&[("digest.txt", own)]).unwrap();
        let [letter, _] = sample::letters(Kind::Digest);
        assert_eq!(templates.render(&letter).subject, "Ours");
        assert!(templates.render(&Letter { user: "bob".into(), ..letter }).text.contains("bob"));
    }
}
