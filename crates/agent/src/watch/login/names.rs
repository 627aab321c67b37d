//! Users' names by their numbers. They may come from a directory that is slow or down.

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use jobgauge_model::{LoginNode, Text};

const MOST_LISTED: usize = 100;
const PATIENCE: Duration = Duration::from_millis(500);
const RETRY_AFTER: Duration = Duration::from_secs(60);

pub struct Names {
    exempt: Vec<String>,
    asked: HashMap<Text, Asked>,
}

/// When, and the answer once it has come.
type Asked = (Instant, Arc<OnceLock<Option<Text>>>);

impl Names {
    pub fn new(exempt: Vec<String>) -> Self {
        Self { exempt, asked: HashMap::new() }
    }

    /// Also drops the exempt users' processes, and those that are too many.
    pub fn fill_in(&mut self, node: &mut LoginNode) {
        let began = Instant::now();
        // A failure is tried again, but a look-up that hangs is not joined by more.
        self.asked.retain(|_, (at, name)| name.get() != Some(&None) || at.elapsed() < RETRY_AFTER);
        node.over_limit.retain_mut(|process| {
            let number = process.user.clone();
            let (_, name) = self.asked.entry(number.clone()).or_insert_with(|| {
                let name = look_up(number.clone());
                while name.get().is_none() && began.elapsed() < PATIENCE {
                    thread::sleep(Duration::from_millis(2));
                }
                (began, name)
            });
            process.user = name.get().cloned().flatten().unwrap_or_else(|| number.clone());
            !self.exempt.iter().any(|user| [&*process.user, &*number].contains(&user.as_str()))
        });
        node.left_out = node.over_limit.len().saturating_sub(MOST_LISTED) as u32;
        node.over_limit.truncate(MOST_LISTED);
    }
}

/// `getent` knows the site's directory however this binary was linked.
fn look_up(number: Text) -> Arc<OnceLock<Option<Text>>> {
    let name = Arc::new(OnceLock::new());
    let answer = name.clone();
    let ask = move || {
        let entry = Command::new("getent").args(["passwd", &*number]).stdin(Stdio::null()).output();
        let entry = String::from_utf8(entry.ok()?.stdout).ok()?;
        Some(Text::from(entry.split_once(':')?.0))
    };
    if thread::Builder::new().spawn(move || answer.set(ask())).is_err() {
        name.get_or_init(|| None);
    }
    name
}

#[cfg(test)]
mod tests {
    use jobgauge_model::LoginProcess;

    use super::*;

    #[test]
    fn exempt_users_make_room_before_the_list_is_cut() {
        let of = |user: &str| LoginProcess { user: user.into(), ..LoginProcess::default() };
        let over_limit = [vec![of("4000000001"); 150], vec![of("4000000002"); 103]].concat();
        let mut node = LoginNode { over_limit, ..LoginNode::default() };
        Names::new(vec!["4000000001".into()]).fill_in(&mut node);
        assert_eq!((node.over_limit, node.left_out), (vec![of("4000000002"); 100], 3));
    }
}
