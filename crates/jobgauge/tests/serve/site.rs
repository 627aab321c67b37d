//! A data folder of its own, the commands that work on it, and its server.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use jobgauge_site::Config;
use jobgauge_store::Store;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::{Visitor, eventually};

pub const PASSWORD: &str = "correct horse battery";

pub struct Site {
    /// With the sub-path, and no slash at the end. It stays the same over restarts.
    pub url: String,
    server: Option<Child>,
    folder: TempDir,
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Site {
    /// With no server yet.
    pub fn new() -> Self {
        let site = Self { url: String::new(), server: None, folder: tempfile::tempdir().unwrap() };
        site.configure("");
        site
    }

    pub fn serving() -> Self {
        let mut site = Self::new();
        site.start(&[]);
        site
    }

    /// A place for a test's own files. The data folder is `data`, and stand-ins for a
    /// scheduler's commands go into `bin`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// With the real engines that the environment names, if any: `tests/system/engines` does.
    pub fn configure(&self, toml: &str) {
        let own = BuildHasherDefault::<DefaultHasher>::default().hash_one(self.folder.path());
        let engines = ["catalogue", "samples", "archives"].map(|part| {
            let url = std::env::var(format!("JOBGAUGE_TEST_{}", part.to_uppercase()));
            url.map(|url| format!("{part} = '{url}t{own:x}'\n")).unwrap_or_default()
        });
        let storage = Some(engines.concat()).filter(|lines| !lines.is_empty());
        let storage = storage.map(|lines| format!("\n[storage]\n{lines}")).unwrap_or_default();
        fs::write(self.path("config.toml"), [toml, &storage].concat()).unwrap();
    }

    /// For what is about the data folder, whatever engines the other tests run on.
    pub fn without_engines(self) -> Self {
        let toml = fs::read_to_string(self.path("config.toml")).unwrap();
        fs::write(self.path("config.toml"), toml.split("\n[storage]").next().unwrap()).unwrap();
        self
    }

    /// As `import` opens it beside a running server.
    pub fn store(&self) -> Store {
        let config = Config::load(Some(&self.path("config.toml"))).unwrap();
        Store::open_on(&self.path("data"), &jobgauge_monitor::engines(&config).unwrap()).unwrap()
    }

    /// `jobgauge` on this site, with no scheduler, configuration or locale of this machine.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_jobgauge"));
        command.args(args).current_dir(&self.folder).env_clear();
        command.envs([("TZ", "UTC"), ("LANG", "C.UTF-8"), ("USER", "alice")]);
        let paths =
            [("JOBGAUGE_DATA", "data"), ("JOBGAUGE_CONFIG", "config.toml"), ("PATH", "bin")];
        command.envs(paths.map(|(variable, name)| (variable, self.path(name))));
        command
    }

    pub fn run(&self, args: &[&str], stdin: &str) -> Ran {
        Ran::of(&mut self.command(args), stdin)
    }

    /// Imports whatever `report --from` reads.
    #[track_caller]
    pub fn import(&self, records: &str) {
        self.run(&["import", "-"], records).text();
    }

    #[track_caller]
    pub fn token(&self, name: &str, role: &str, flags: &[&str]) -> String {
        let args = [&["token", "create", name, "--role", role], flags].concat();
        self.run(&args, "").text().trim_end().into()
    }

    /// Its password is [`PASSWORD`].
    #[track_caller]
    pub fn add_user(&self, name: &str, role: &str, flags: &[&str]) {
        self.run(&[&["user", "add", name, "--role", role], flags].concat(), PASSWORD).text();
    }

    pub fn anonymous(&self) -> Visitor {
        Visitor::new(&self.url)
    }

    /// Somebody with a new token.
    #[track_caller]
    pub fn visitor(&self, name: &str, role: &str) -> Visitor {
        self.bearer(&self.token(name, role, &[]))
    }

    pub fn bearer(&self, token: &str) -> Visitor {
        self.anonymous().with("Authorization", &format!("Bearer {token}"))
    }

    /// Somebody who has logged in to an account, and sends its CSRF token along.
    #[track_caller]
    pub fn log_in(&self, name: &str) -> Visitor {
        let reply = self.anonymous().log_in(name, PASSWORD).expect(303);
        let visitor = self.anonymous().with("Cookie", &reply.cookie());
        visitor.with("X-CSRF-Token", &visitor.get("/account").expect(200).field("csrf"))
    }

    /// Starts `serve`, and returns once it answers.
    #[track_caller]
    pub fn start(&mut self, flags: &[&str]) {
        let address = self.url.split('/').nth(2).map_or_else(own_address, String::from);
        self.start_with(self.command(&[&["serve", "--listen", &address], flags].concat()));
    }

    /// For a `serve` that is wrapped in something, or has an environment of its own.
    #[track_caller]
    pub fn start_with(&mut self, mut serve: Command) {
        assert!(self.server.is_none(), "it is running already");
        let log = File::options().create(true).append(true).open(self.path("log")).unwrap();
        serve.stdin(Stdio::null()).stdout(File::create(self.path("out")).unwrap()).stderr(log);
        self.server = Some(serve.spawn().unwrap());
        self.url = eventually("the server to listen", || {
            let ended = self.server.as_mut()?.try_wait().unwrap();
            assert!(ended.is_none(), "the server has ended");
            Some(self.printed().strip_prefix("Listening on ")?.split_once('\n')?.0.to_owned())
        });
    }

    /// With SIGTERM.
    pub fn stop(&mut self) -> ExitStatus {
        self.signal(Signal::SIGTERM);
        self.wait()
    }

    pub fn kill(&mut self) {
        self.signal(Signal::SIGKILL);
        self.wait();
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.server.as_ref().unwrap().id().cast_signed()), signal).unwrap();
    }

    pub fn wait(&mut self) -> ExitStatus {
        let status = eventually("the server to end", || self.server.as_mut()?.try_wait().unwrap());
        self.server = None;
        status
    }

    /// The stdout of the latest server.
    pub fn printed(&self) -> String {
        fs::read_to_string(self.path("out")).unwrap()
    }

    /// The stderr of all its servers.
    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap_or_default()
    }
}

impl Default for Site {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if let Some(mut server) = self.server.take() {
            let _ = server.kill().and_then(|()| server.wait());
        }
        if std::thread::panicking() {
            eprintln!("The server's log:\n{}", self.log());
        }
    }
}

impl Ran {
    pub fn of(command: &mut Command, stdin: &str) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        // It need not read an input that it refuses.
        let _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn text(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// The stderr of one that must fail.
    #[track_caller]
    pub fn complaint(self) -> String {
        assert_eq!(self.code, Some(2), "{}{}", self.stdout, self.stderr);
        self.stderr
    }
}

/// Below the ports that the kernel gives out, so that it stays free while its server restarts.
fn own_address() -> String {
    loop {
        let address = format!("127.0.0.1:{}", fastrand::u16(30_000..32_768));
        if let Ok(claim) = std::net::UdpSocket::bind(&address) {
            // Keeps the other tests off it.
            std::mem::forget(claim);
            return address;
        }
    }
}
