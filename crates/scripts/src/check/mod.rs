//! Finds what is wrong with a script before it is submitted.

mod case;
mod launch;
mod names;
mod outlook;
mod problem;
mod rules;
mod show;
mod silence;
mod spelling;
#[cfg(test)]
mod testing;

use jobgauge_model::Safety;

use self::case::Case;
pub use self::case::{Folders, Surroundings};
pub use self::outlook::{History, Outlook};
pub use self::problem::Problem;
pub use self::rules::{RULES, Rule};
pub use self::show::{Style, show};
use crate::{Script, apply};

/// Of one rule in one script; more would only bury the others.
const MOST_PROBLEMS: usize = 100;
/// One fix can uncover another fault, as a mended dash does a misspelt option.
const MOST_ROUNDS: usize = 20;

/// In the order of the script.
pub fn check(script: &Script, surroundings: &Surroundings) -> Vec<Problem> {
    let (case, silenced) = (Case::new(script, surroundings), silence::Silenced::of(script));
    let mut problems = Vec::<Problem>::new();
    for rule in RULES.iter().filter(|rule| !case.site.disabled.iter().any(|id| id == rule.id)) {
        let found = (rule.check)(&case).into_iter();
        let heard = found.filter(|problem| !silenced.covers(rule.id, script, &problem.span));
        for problem in heard.take(MOST_PROBLEMS) {
            // A mistyped word gets the first rule's complaint only.
            let is_explained = problems.iter().any(|known| {
                known.is_typo
                    && known.span.start < problem.span.end
                    && problem.span.start < known.span.end
            });
            if !is_explained {
                problems.push(Problem { rule: rule.id, ..problem });
            }
        }
    }
    problems.sort_by_key(|problem| problem.span.start);
    problems
}

/// The script with every safe fix, and the problems that those mended.
pub fn mend(mut script: Script, surroundings: &Surroundings) -> (Script, Vec<Problem>) {
    let mut mended = Vec::new();
    for _ in 0..MOST_ROUNDS {
        let (mut splices, mut changed, before) = (Vec::new(), None, mended.len());
        let problems = check(&script, surroundings).into_iter();
        let mut safe: Vec<_> = problems.filter(|problem| problem.safety == Safety::Safe).collect();
        // One rule a round, since a later one may copy a line that an earlier one changes.
        let first = RULES.iter().find(|rule| safe.iter().any(|problem| problem.rule == rule.id));
        safe.retain(|problem| first.is_some_and(|rule| rule.id == problem.rule));
        for problem in safe {
            let with_it = [&splices[..], &problem.splices].concat();
            if let Some(bytes) = apply(script.bytes(), &with_it) {
                (splices, changed) = (with_it, Some(bytes));
                mended.push(problem);
            }
        }
        match changed.and_then(|bytes| Script::parse(bytes, script.scheduler).ok()) {
            Some(new) => script = new,
            None => {
                mended.truncate(before);
                break;
            }
        }
    }
    (script, mended)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::testing::{fixed, found};
    use super::*;
    use crate::tests::ANY_SCRIPT;

    #[test]
    fn one_fix_uncovers_the_next() {
        let script = "\u{feff}#!/bin/sh\r\n#SBATCH –ntaks=1\r\nls\r\n";
        assert_eq!(fixed(script), "#!/bin/sh\n#SBATCH --ntasks=1\nls\n");
    }

    #[test]
    fn a_mistyped_word_is_reported_once() {
        assert_eq!(found("#!/bin/sh\n#SBATCH –mem 1G"), ["error typographic 2"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_script_is_shown_and_needs_fixing_once(text in ANY_SCRIPT) {
            let script = Script::parse(text.clone().into(), None).unwrap();
            let style = Style { width: 80, colour: false, unicode: false, harmless: |text| text.into() };
            for problem in check(&script, &Surroundings::default()) {
                prop_assert!(show(&problem, &script, "job.sh", &style).contains(problem.rule));
            }
            let once = fixed(&text);
            prop_assert_eq!(fixed(&once), once);
        }
    }
}
