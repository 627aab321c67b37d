//! Quotas in words, for tables and for a job whose write failed.

use jobgauge_model::{Bytes, Seconds, decimal, percent};

use super::{Allowance, Holder, Quotas, Standing};

const MOST_NAMED: usize = 3;

/// The space or the files of one quota.
pub struct Line<'a> {
    pub holder: &'a Holder,
    pub filesystem: &'a str,
    pub allowance: Allowance,
    is_of_files: bool,
    is_incomplete: bool,
}

impl Quotas {
    /// The number of files is left out where nothing limits it.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.held.iter().flat_map(|(holder, quota)| {
            let files = quota.files.filter(|files| files.limit().is_some());
            [(quota.bytes, false), (files, true)].into_iter().filter_map(
                move |(it, is_of_files)| {
                    let (filesystem, is_incomplete) = (quota.filesystem.as_str(), quota.incomplete);
                    Some(Line { holder, filesystem, allowance: it?, is_of_files, is_incomplete })
                },
            )
        })
    }
}

impl Line<'_> {
    /// `41 GiB of 50 GiB`
    pub fn usage(&self) -> String {
        let doubt = if self.is_incomplete { "at least " } else { "" };
        let used = self.allowance.used;
        match self.allowance.limit() {
            Some(limit) if self.is_of_files => {
                format!("{doubt}{} of {}", decimal(used as f64), self.amount(limit))
            }
            Some(limit) => format!("{doubt}{} of {}", self.amount(used), self.amount(limit)),
            None => format!("{doubt}{}, no limit", self.amount(used)),
        }
    }

    /// Empty while there is room.
    pub fn remark(&self) -> String {
        let Allowance { used, grace_s, .. } = self.allowance;
        let limit = self.allowance.limit().unwrap_or(used);
        let over = self.amount(used.saturating_sub(limit));
        match (self.allowance.standing(), grace_s) {
            (Standing::Within, _) => String::new(),
            (Standing::NearlyFull, _) => {
                format!("{} left", self.amount(limit.saturating_sub(used)))
            }
            (Standing::Over, None) => format!("{over} over"),
            (Standing::Over, Some(left)) => {
                format!("{over} over; writes fail in {}", Seconds(left as f64))
            }
            (Standing::Full, _) if used > limit => format!("full, {over} over"),
            (Standing::Full, _) => "full".into(),
        }
    }

    fn amount(&self, amount: u64) -> String {
        match self.is_of_files {
            true => jobgauge_model::count(amount, "file").to_string(),
            false => Bytes(amount).to_string(),
        }
    }

    fn describe(&self) -> String {
        format!("the quota of {} on {} is at {}", self.holder, self.filesystem, self.usage())
    }
}

/// What today's quotas say of a write that failed with this line of output.
pub fn explain_failed_write(quotas: &Quotas, said: &str) -> Option<String> {
    let mut lines: Vec<_> =
        quotas.lines().filter(|line| line.allowance.limit().is_some()).collect();
    let share = |line: &Line| line.allowance.share().unwrap_or_default();
    let rank = |line: &Line| {
        let standing = line.allowance.standing();
        (standing >= Standing::Over && said.contains(line.filesystem), standing)
    };
    lines.sort_by(|a, b| rank(b).cmp(&rank(a)).then(share(b).total_cmp(&share(a))));
    let over = lines.iter().filter(|line| line.allowance.standing() >= Standing::Over);
    let named =
        over.take(MOST_NAMED).map(|line| format!("{} ({})", line.describe(), line.remark()));
    let named = named.collect::<Vec<_>>().join(", and ");
    if !named.is_empty() {
        return Some(format!("Today, which may differ from when the job ran, {named}."));
    }
    // Without the word, it was the file system itself that had no room.
    let fullest = lines.first().filter(|_| said.to_ascii_lowercase().contains("quota"))?;
    Some(format!(
        "Today no quota that is known here is full, so files may have been deleted since. \
         The fullest has {}: {}.",
        percent(share(fullest)),
        fullest.describe()
    ))
}
