//! `jobgauge token`

use std::io::{self, Write};

use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Seconds, Text, count};
use jobgauge_store::{Catalogue, Principal, Role, TokenInfo};

use crate::accounts::{Outcome, Who, print_table};
use crate::console::complain;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Prints a new token, which acts as NAME and needs no account
    Create(Create),
    /// Lists the tokens, which cannot be shown again
    List,
    /// Revokes tokens, at once
    Revoke {
        /// A number from `token list`, the token itself, or a name for all of that name's
        #[arg(value_name = "ID|TOKEN|NAME")]
        which: String,
    },
}

#[derive(clap::Args)]
pub struct Create {
    #[command(flatten)]
    who: Who,

    /// The only host that a node's token writes for [default: any]
    #[arg(long)]
    host: Option<Text>,

    /// How long it lasts, such as 90d [default: until it is revoked]
    #[arg(long, value_name = "DURATION", value_parser = lifetime)]
    expires: Option<Seconds>,

    /// What it is for, as `token list` shows it
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
}

pub fn adds(action: &Action) -> bool {
    matches!(action, Action::Create(_))
}

pub fn act(action: Action, catalogue: &Catalogue) -> Outcome {
    match action {
        Action::Create(args) => create(catalogue, args),
        Action::List => list(catalogue),
        Action::Revoke { which } => revoke(catalogue, &which),
    }
}

fn create(catalogue: &Catalogue, args: Create) -> Outcome {
    let who = Principal {
        host: args.host.map(|host| jobgauge_model::short_host(&host).into()),
        ..args.who.principal()
    };
    if who.host.is_some() && who.role != Role::Node {
        return Err("--host binds only a token with --role node".into());
    }
    let now = Timestamp::now();
    let end = |Seconds(lifetime)| {
        let lifetime = SignedDuration::try_from_secs_f64(lifetime).ok();
        lifetime.and_then(|lifetime| now.checked_add(lifetime).ok()).ok_or("--expires is too long")
    };
    let expires = args.expires.map(end).transpose()?;
    let token = catalogue.create_token(&who, &args.label.unwrap_or_default(), expires, now)?;
    let acts_as = catalogue.authenticate_token(&token, now)?;
    if acts_as.is_some_and(|who| who.role == Role::Lead && who.projects.is_empty()) {
        complain("with no --project here or on the account, a lead sees only their own jobs");
    }
    Ok(writeln!(io::stdout(), "{token}")?)
}

/// Whoever writes 90 means days, and would get seconds.
fn lifetime(text: &str) -> Result<Seconds, String> {
    if text.parse::<f64>().is_ok() {
        return Err("give a unit, as in 90d".into());
    }
    text.parse::<Seconds>().map_err(|error| error.to_string())
}

fn list(catalogue: &Catalogue) -> Outcome {
    let day = |at: Timestamp| at.strftime("%F").to_string();
    let row = |TokenInfo { id, principal: who, label, created, expires }| {
        [
            id.to_string(),
            who.name.into(),
            who.role.id().into(),
            who.projects.join(","),
            who.host.unwrap_or_default().into(),
            day(created),
            expires.map(day).unwrap_or_default(),
            label,
        ]
    };
    let titles = ["ID", "NAME", "ROLE", "PROJECTS", "HOST", "CREATED", "EXPIRES", "LABEL"];
    Ok(print_table(titles, catalogue.tokens(None)?.into_iter().map(row))?)
}

fn revoke(catalogue: &Catalogue, which: &str) -> Outcome {
    let tokens = catalogue.tokens(None)?;
    let id = catalogue.token_id(which)?.or(which.parse().ok());
    let meant: Vec<_> = match tokens.iter().find(|token| Some(token.id) == id) {
        Some(token) => vec![token],
        None => tokens.iter().filter(|token| token.principal.name == which).collect(),
    };
    let Some(first) = meant.first() else {
        return Err("there is no such token; see `token list`".into());
    };
    meant.iter().try_for_each(|token| catalogue.revoke_token(token.id))?;
    complain(&format!(
        "revoked {} of {}",
        count(meant.len() as u64, "token"),
        first.principal.name
    ));
    Ok(())
}
