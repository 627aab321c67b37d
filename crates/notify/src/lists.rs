//! The lists of names by which a table takes jobs in or exempts them.

/// Several tables have these lists. They share no struct, since serde cannot flatten one into a
/// table that refuses unknown keys.
macro_rules! lists_cover {
    ($table:expr, $job:expr) => {{
        let is_in = |list: &[String], name| list.is_empty() || $crate::lists::is_listed(list, name);
        is_in(&$table.clusters, $job.cluster.as_deref().or(Some(jobgauge_model::DEFAULT_CLUSTER)))
            && is_in(&$table.partitions, $job.partition.as_deref())
            && !$crate::lists::is_listed(&$table.exempt_users, $job.user.as_deref())
            && !$crate::lists::is_listed(&$table.exempt_projects, $job.project.as_deref())
            && !$crate::lists::is_listed(&$table.exempt_partitions, $job.partition.as_deref())
            && !$crate::lists::is_listed(&$table.exempt_job_names, $job.name.as_deref())
    }};
}
pub(crate) use lists_cover;

pub(crate) fn is_listed(list: &[String], name: Option<&str>) -> bool {
    name.is_some_and(|name| list.iter().any(|pattern| fits(pattern, name)))
}

/// A `*` stands for any text.
pub fn fits(pattern: &str, name: &str) -> bool {
    fitting(pattern, name).is_some()
}

fn fitting(pattern: &str, name: &str) -> Option<()> {
    let Some((first, others)) = pattern.split_once('*') else {
        return (pattern == name).then_some(());
    };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let rest = name.strip_prefix(first)?.strip_suffix(last)?;
    middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)).map(drop)
}
