//! The files that seeds come from, and those that a reader wants its input in.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jobgauge_schedulers::Input;
use serde_json::Value;
use tempfile::TempDir;

/// Short seeds make for many runs a second.
const SEED_BYTES: usize = 6000;

/// A file of `tests/fixtures`, unpacked.
pub fn fixture(project: &Path, name: &str) -> String {
    Input::open(&project.join("tests/fixtures").join(name)).expect(name).read_to_end()
}

/// The first lines of each file of a folder there whose name begins with `prefix`.
pub fn starts_of(project: &Path, folder: &str, prefix: &str) -> Vec<Vec<u8>> {
    let files = project.join("tests/fixtures").join(folder).read_dir().expect(folder).flatten();
    let names = files.map(|file| file.file_name().display().to_string());
    let names = names.filter(|name| name.starts_with(prefix) && !name.ends_with(".md"));
    names.map(|name| start_of(&fixture(project, &format!("{folder}/{name}")))).collect()
}

pub fn start_of(text: &str) -> Vec<u8> {
    let end = text.match_indices('\n').map(|(at, _)| at + 1).find(|end| *end > SEED_BYTES);
    text[..end.unwrap_or(text.len())].into()
}

/// One text field of each line of ClusterCockpit's captured traffic.
pub fn captured(project: &Path, file: &str, field: &str) -> Vec<String> {
    let lines = fixture(project, &format!("clustercockpit/{file}"));
    let field = |line| Some(serde_json::from_str::<Value>(line).ok()?[field].as_str()?.to_owned());
    lines.lines().filter_map(field).collect()
}

/// A path in this process's own folder.
pub fn scratch(name: &str) -> PathBuf {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().expect("a folder"));
    FOLDER.path().join(name)
}

pub fn put(name: &str, bytes: &[u8]) -> PathBuf {
    let path = scratch(name);
    let folder = path.parent().expect("it is in the folder");
    fs::create_dir_all(folder).and_then(|()| fs::write(&path, bytes)).expect(name);
    path
}
