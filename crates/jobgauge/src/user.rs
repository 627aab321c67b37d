//! `jobgauge user`

use std::io::{self, BufRead, IsTerminal, Read};

use jiff::Timestamp;
use jobgauge_store::{ADVISED_PASSWORD_CHARS, Account, Catalogue, Principal, Role};

use crate::accounts::{Outcome, Who, print_table};
use crate::console::complain;

/// Past what the store takes, which then names its limit.
const MOST_BYTES_READ: u64 = 64 << 10;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Adds an account; its password comes on stdin
    Add(Who),
    /// Lists the accounts
    List,
    /// Replaces an account's role and projects, and ends its sessions
    Change(Who),
    /// Sets an account's password, from stdin, and ends its sessions
    Password { name: String },
    /// Keeps an account from logging in, and has its tokens refused
    Disable { name: String },
    /// Undoes `disable`
    Enable { name: String },
    /// Removes an account, with its sessions and tokens
    Remove { name: String },
}

pub fn adds(action: &Action) -> bool {
    matches!(action, Action::Add(_))
}

pub fn act(action: Action, catalogue: &Catalogue) -> Outcome {
    match action {
        Action::Add(who) => {
            let who = who.principal();
            if catalogue.account(&who.name)?.is_some() {
                let remedy = "see `user change` and `user password`";
                return Err(format!("{:?} has an account already; {remedy}", who.name).into());
            }
            catalogue.add_account(&who, &read_password()?, Timestamp::now())?;
            warn_if_pointless(&who);
        }
        Action::List => {
            let row = |account: Account| {
                let (who, day) = (&account.principal, account.created.strftime("%F").to_string());
                let (role, source) = (account.role().id(), account.source.id());
                [who.name.as_str(), role, &who.projects.join(","), &day, source, account.standing()]
                    .map(String::from)
            };
            let titles = ["NAME", "ROLE", "PROJECTS", "CREATED", "LOGIN", "STATE"];
            print_table(titles, catalogue.accounts()?.into_iter().map(row))?;
        }
        Action::Change(who) => {
            let who = who.principal();
            catalogue.change_account(&who)?;
            warn_if_pointless(&who);
        }
        Action::Password { name } => catalogue.set_password(&name, &read_password()?)?,
        Action::Enable { name } => catalogue.disable_account(&name, false)?,
        Action::Disable { name } | Action::Remove { name }
            if catalogue.account(&name)?.is_none() =>
        {
            return Err(format!("{name:?} has no account; `token revoke` ends tokens").into());
        }
        Action::Disable { name } => catalogue.disable_account(&name, true)?,
        Action::Remove { name } => catalogue.remove_account(&name)?,
    }
    Ok(())
}

fn warn_if_pointless(who: &Principal) {
    match (who.role, who.projects.is_empty()) {
        (Role::Node | Role::Scheduler, _) => complain("this role has no pages; see `token create`"),
        (Role::Lead, true) => complain("with no --project, a lead sees only their own jobs"),
        (Role::User, false) => {
            complain("only a lead sees a project's jobs; a user sees its balance")
        }
        _ => {}
    }
}

/// The first line of a pipe; on a terminal, asked for twice and not shown.
fn read_password() -> Result<String, String> {
    let unreadable = |error| format!("cannot read the password: {error}");
    let password = if io::stdin().is_terminal() {
        let password = rpassword::prompt_password("Password: ").map_err(unreadable)?;
        if password != rpassword::prompt_password("Again: ").map_err(unreadable)? {
            return Err("the two passwords differ".into());
        }
        password
    } else {
        let line = io::stdin().lock().take(MOST_BYTES_READ).lines().next();
        line.ok_or("give the password on stdin")?.map_err(unreadable)?
    };
    if (1..ADVISED_PASSWORD_CHARS).contains(&password.chars().count()) {
        complain(&format!("warning: under {ADVISED_PASSWORD_CHARS} characters is easy to guess"));
    }
    Ok(password)
}
