//! A job's folder and output files, which only `qstat` names.

use jobgauge_model::{Files, Job};

use super::attributes::Attributes;

/// `full_id` has the server's name, as `$PBS_JOBID` does.
pub fn files(attributes: &Attributes, job: &Job, full_id: &str) -> Option<Box<Files>> {
    let path = |name| output_path(attributes.get(name)?, job, full_id);
    let (out, err) = (path("Output_Path"), path("Error_Path"));
    let (stdout, stderr) = match attributes.get("Join_Path") {
        Some("oe") => (out.clone(), out),
        Some("eo") => (err.clone(), err),
        _ => (out, err),
    };
    let in_variables = || {
        let mut variables = attributes.get("Variable_List")?.split(',');
        variables.find_map(|variable| variable.strip_prefix("PBS_O_WORKDIR="))
    };
    let work_dir = attributes.get("Variable_List.PBS_O_WORKDIR").or_else(in_variables);
    let work_dir = work_dir.or_else(|| attributes.get("init_work_dir")).map(String::from);
    let files = Files { work_dir, stdout, stderr };
    (files != Files::default()).then(|| Box::new(files))
}

/// From `host:/path`. `None` for a folder, and for a device such as an interactive job's terminal.
fn output_path(written: &str, job: &Job, full_id: &str) -> Option<String> {
    let path = if written.starts_with('/') { written } else { written.split_once(':')?.1 };
    let name = job.name.as_deref().unwrap_or_default();
    let mut path = path.to_owned();
    let index = job.array.and_then(|task| task.index).map(|index| index.to_string());
    for (variable, value) in [
        ("PBS_JOBID", Some(full_id)),
        ("PBS_JOBNAME", Some(name)),
        ("PBS_ARRAYID", index.as_deref()),
    ] {
        if let Some(value) = value {
            path = path
                .replace(&format!("${{{variable}}}"), value)
                .replace(&format!("${variable}"), value);
        }
    }
    if let Some(index) = index {
        path = path.replace("^array_index^", &index);
    }
    (path.starts_with('/') && !path.ends_with('/') && !path.starts_with("/dev/")).then_some(path)
}
