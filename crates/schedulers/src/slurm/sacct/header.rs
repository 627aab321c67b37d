//! The line that names a table's columns.

use super::cells::Layout;
use super::columns::{self, COLUMNS, Column, Shape};

pub struct Header {
    pub layout: Layout,
    pub shapes: Vec<Shape>,
    /// The place of each [`Column`].
    places: [Option<u16>; COLUMNS.len()],
}

/// The headings that `squeue` has too. It prints them in capitals.
#[rustfmt::skip]
const ALSO_IN_SQUEUE: [&str; 16] = [
    "ACCOUNT", "CLUSTER", "COMMENT", "GROUP", "JOBID", "LICENSES", "NODELIST", "PARTITION",
    "PRIORITY", "QOS", "REASON", "RESERVATION", "STATE", "UID", "USER", "WCKEY",
];

impl Header {
    pub fn parse(line: &str) -> Option<Self> {
        // The command that made the table names the same columns.
        if line.len() > 8192 || line.contains('=') || line.contains("sacct ") {
            return None;
        }
        let gap = gap_beside_job_id(line)?;
        let mark = gap.trim_matches([' ', '"']);
        let layout = match mark {
            "" if line.contains("  ") => Layout::spaced(line),
            "" => Layout::delimited(" ", false),
            _ => Layout::delimited(mark, line.contains('"')),
        };
        let headings: Vec<_> = match &layout {
            Layout::Delimited { delimiter, .. } if delimiter != " " => {
                line.split(delimiter.as_str()).map(|cell| cell.trim().trim_matches('"')).collect()
            }
            _ => line.split_ascii_whitespace().collect(),
        };
        let may_be_cut = matches!(layout, Layout::Spaced(_));
        let mut header = Self { layout, shapes: Vec::new(), places: [None; COLUMNS.len()] };
        let (mut known, mut unknown, mut is_from_squeue) = (0, 0, true);
        for (place, heading) in headings.into_iter().enumerate() {
            let Some((index, shape)) = look_up(heading, may_be_cut) else {
                unknown += usize::from(!heading.is_empty());
                header.shapes.push(if heading.is_empty() { Shape::Blank } else { Shape::Word });
                continue;
            };
            known += 1;
            is_from_squeue &= ALSO_IN_SQUEUE.contains(&heading) || !is_known(heading);
            header.shapes.push(shape);
            if let Some(slot @ None) = header.places.get_mut(index) {
                *slot = Some(place.try_into().ok()?);
            }
        }
        let has_id = header.has(Column::JobID) || header.has(Column::JobIDRaw);
        (has_id && known >= 2 && known > unknown && !is_from_squeue).then_some(header)
    }

    pub fn place(&self, column: Column) -> Option<usize> {
        self.places[column as usize].map(usize::from)
    }

    pub fn has(&self, column: Column) -> bool {
        self.place(column).is_some()
    }

    pub fn id_column(&self) -> Column {
        if self.has(Column::JobID) { Column::JobID } else { Column::JobIDRaw }
    }

    /// `sstat` has none of the columns that say how a step went.
    pub fn is_from_sstat(&self) -> bool {
        use Column::*;
        ![State, ExitCode, JobName, Elapsed, ElapsedRaw, End, TotalCPU].iter().any(|c| self.has(*c))
    }
}

/// What separates `JobID` from the next heading or, if it is the last, from the one before.
fn gap_beside_job_id(line: &str) -> Option<&str> {
    let start = line.as_bytes().windows(5).position(|word| word.eq_ignore_ascii_case(b"jobid"))?;
    let is_letter = |c: char| c.is_ascii_alphanumeric();
    let (before, after) = (&line[..start], line[start..].trim_start_matches(is_letter));
    match after.find(is_letter) {
        Some(next) => Some(&after[..next]),
        None => before.rfind(is_letter).map(|previous| &before[previous + 1..]),
    }
}

fn is_known(heading: &str) -> bool {
    columns::known().any(|(name, _)| name.eq_ignore_ascii_case(heading))
}

/// The index among the known columns. A narrow column cuts its heading, with no mark.
fn look_up(heading: &str, may_be_cut: bool) -> Option<(usize, Shape)> {
    let starts_alike = |name: &str| {
        name.get(..heading.len()).is_some_and(|start| start.eq_ignore_ascii_case(heading))
    };
    let alike: Vec<_> = columns::known().enumerate().filter(|(_, c)| starts_alike(c.0)).collect();
    let whole = alike.iter().find(|(_, (name, _))| name.len() == heading.len());
    let only = alike.first().filter(|_| may_be_cut && alike.len() == 1 && heading.len() >= 4);
    whole.or(only).map(|(index, (_, shape))| (*index, *shape))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_order_case_and_delimiter() {
        for line in [
            "State|JobID",
            "STATE|#JOBID|#ELAPSED",
            "state\u{1f}jobid\u{1f}",
            r#""State";"JobID";"My notes""#,
            "State\tJobID\tMaxRSS",
            "     State JobID        TimelimitR ",
        ] {
            assert_eq!(Header::parse(line).unwrap().place(Column::JobID), Some(1), "{line}");
        }
    }

    #[test]
    fn look_alikes_are_no_headers() {
        for line in [
            "$ sacct -o State,JobID,Elapsed,MaxRSS",
            "JobId=1 JobName=State",
            "JOBID|USER|STATE",
            "JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)",
            "JOBID  USER  STATE  PARTITION  SUBMIT_TIME  TIME",
            "Job ID  Name  User  Time Use  S  Queue",
            "JobName|State",
        ] {
            assert!(Header::parse(line).is_none(), "{line}");
        }
    }
}
