//! Argument parsing and wiring.

#[cfg(feature = "server")]
mod accounts;
mod agent;
#[cfg(feature = "server")]
mod backup;
mod bench;
mod calibrate;
mod cancel;
mod check;
mod compare;
mod completions;
mod console;
#[cfg(feature = "server")]
mod data_folder;
#[cfg(feature = "server")]
mod demo;
mod doctor;
mod explain;
#[cfg(feature = "server")]
mod export;
mod filters;
mod fix;
mod folders;
mod following;
mod host;
#[cfg(feature = "server")]
mod import;
mod init;
#[cfg(all(test, feature = "server"))]
mod interface;
mod log;
mod lookup;
mod man;
#[cfg(feature = "server")]
mod migrate;
mod notify;
mod options;
mod progress;
mod push;
mod queue;
mod queued;
mod ranks;
mod remote;
mod report;
mod run;
mod run_title;
mod scale;
mod scheduler;
#[cfg(feature = "server")]
mod serve;
mod show;
mod submit;
#[cfg(feature = "server")]
mod token;
mod usage;
#[cfg(feature = "server")]
mod user;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Tells whether a batch job used what it was given, why it died, what that cost, and what to
/// request next time.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Shows the web pages on real workloads and a simulated cluster; needs no set-up
    #[cfg(feature = "server")]
    Demo(demo::Args),
    #[cfg(feature = "server")]
    #[command(hide = true)]
    DemoWorkload(demo::WorkloadArgs),
    /// The verdict on a job, or a summary of many; with no argument, of your recent jobs
    Report(Box<report::Args>),
    /// Runs a command, measures it and all that it starts, and gives the verdict
    Run(Box<run::Args>),
    /// Finds what is wrong with job scripts, before they are submitted
    Check(Box<check::Args>),
    /// Prints a job's script with the request that the job needs, or submits it so
    Fix(Box<fix::Args>),
    /// A rule's manual page, or the list of rules
    Explain(explain::Args),
    /// Finds the right size for a job, from runs at several sizes or a table of them
    Scale(Box<scale::Args>),
    /// Tells whether a change helped: compares two commands, recordings or jobs
    Compare(Box<compare::Args>),
    /// Checks and submits a job script or a command, in the same words on every scheduler
    Submit(Box<submit::Args>),
    /// Your running, waiting and blocked jobs: how well they run, and why they wait
    Queue(Box<queue::Args>),
    /// The nodes: what they have, what can be requested, and what is free
    Nodes(queue::View),
    /// Cancels jobs by id, array task or name
    Cancel(cancel::Args),
    /// Service units and energy by user, project, node class or month, and what is left of grants
    Usage(Box<usage::Args>),
    /// Samples this node and each job on it, and sends the samples to a server
    Agent(Box<agent::Args>),
    /// Adds past jobs to a server's data folder; repeating it is harmless
    #[cfg(feature = "server")]
    Import(import::Args),
    /// Writes a server's jobs and series as a ClusterCockpit job archive
    #[cfg(feature = "server")]
    Export(export::Args),
    /// Follows the schedulers, and serves the web pages and the API
    #[cfg(feature = "server")]
    Serve(Box<serve::Args>),
    /// Follows the schedulers from this host, for a server elsewhere
    Push(Box<push::Args>),
    /// Sends each user a digest of their wasteful jobs, or adds verdicts to end-of-job mails
    Notify(Box<notify::Args>),
    /// Writes a first configuration from what the scheduler says about its nodes and limits
    Init(init::Args),
    /// Checks the configuration, the schedulers, the agents, the clocks and the data folder
    Doctor(Box<doctor::Args>),
    /// Measures this node's peak FLOP/s and memory bandwidth, and prints its configuration entry
    Calibrate(calibrate::Args),
    /// Copies a data folder, also while it is served, and verifies the copy
    #[cfg(feature = "server")]
    Backup(backup::Args),
    /// Moves a data folder to the PostgreSQL, VictoriaMetrics and S3 of [storage], and verifies the copy
    #[cfg(feature = "server")]
    Migrate(migrate::Args),
    /// The accounts that log in to the server
    #[cfg(feature = "server")]
    User(accounts::Args<user::Action>),
    /// The tokens with which agents and scripts reach the server
    #[cfg(feature = "server")]
    Token(accounts::Args<token::Action>),
    /// Prints the script with which a shell completes commands and flags
    Completions(completions::Args),
    /// Writes the manual pages to a folder
    Man(man::Args),
}

/// Bad usage, or nothing readable.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| run::exit_on_usage(&error));
    perform(cli.command).unwrap_or_else(|message| {
        console::complain(&message);
        ExitCode::from(TROUBLE)
    })
}

/// The commands that return early choose their own status.
fn perform(command: Command) -> Result<ExitCode, String> {
    match command {
        #[cfg(feature = "server")]
        Command::Demo(args) => demo::main(&args)?,
        #[cfg(feature = "server")]
        Command::DemoWorkload(args) => args.run()?,
        Command::Report(args) => report::main(*args)?,
        Command::Run(args) => return Ok(run::main(&args)),
        Command::Check(args) => return check::main(&args),
        Command::Fix(args) => fix::main(&args)?,
        Command::Explain(args) => explain::main(&args)?,
        Command::Scale(args) => scale::main(&args)?,
        Command::Compare(args) => compare::main(&args)?,
        Command::Submit(args) => return submit::main(&args),
        Command::Queue(args) => queue::main(*args)?,
        Command::Nodes(view) => queue::nodes(&view)?,
        Command::Cancel(args) => cancel::main(&args)?,
        Command::Usage(args) => usage::main(&args)?,
        Command::Agent(args) => agent::main(*args)?,
        #[cfg(feature = "server")]
        Command::Import(args) => import::main(&args)?,
        #[cfg(feature = "server")]
        Command::Export(args) => export::main(&args)?,
        #[cfg(feature = "server")]
        Command::Serve(args) => serve::main(&args)?,
        #[cfg(feature = "server")]
        Command::Backup(args) => return backup::main(&args),
        #[cfg(feature = "server")]
        Command::Migrate(args) => migrate::main(&args)?,
        Command::Push(args) => push::main(&args)?,
        Command::Notify(args) => return notify::main(&args),
        Command::Calibrate(args) => calibrate::main(&args)?,
        Command::Init(args) => init::main(&args)?,
        Command::Doctor(args) => return doctor::main(&args),
        #[cfg(feature = "server")]
        Command::User(args) => args.run(user::adds, user::act)?,
        #[cfg(feature = "server")]
        Command::Token(args) => args.run(token::adds, token::act)?,
        Command::Completions(args) => completions::main(&args, &Cli::command())?,
        Command::Man(args) => man::main(&args, Cli::command())?,
    }
    Ok(ExitCode::SUCCESS)
}
