//! Hands a mail to an SMTP server.

use std::time::Duration;

use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::{Credentials, Mechanism};
use lettre::transport::smtp::client::{
    Certificate, CertificateStore, SmtpConnection, TlsParameters,
};
use lettre::transport::smtp::commands::{self, Data, Rcpt};
use lettre::transport::smtp::extension::ClientId;

use super::mail::Mail;
use crate::config::{Smtp, Tls};
use crate::{Retry, SendError, SetupError, setup};

const PASSWORD: &str = "JOBGAUGE_SMTP_PASSWORD";

pub struct Relay {
    host: String,
    port: u16,
    tls: Option<(Tls, TlsParameters)>,
    login: Option<Credentials>,
    timeout: Duration,
}

impl Relay {
    pub fn open(config: &Smtp, timeout: Duration) -> Result<Self, SetupError> {
        let port = config.port.unwrap_or(match config.tls {
            Tls::StartTls => 587,
            Tls::Implicit => 465,
            Tls::None => 25,
        });
        let login = |user: &String| {
            let missing = || SetupError(format!("notify.smtp needs password_file or {PASSWORD}"));
            let password = setup::secret(config.password_file.as_deref(), PASSWORD)?;
            Ok(Credentials::new(user.clone(), password.ok_or_else(missing)?))
        };
        let tls = (config.tls != Tls::None).then(|| trust(config)).transpose()?;
        Ok(Self {
            host: config.host.clone(),
            port,
            tls: tls.map(|trust| (config.tls, trust)),
            login: config.user.as_ref().map(login).transpose()?,
            timeout,
        })
    }

    /// The commands are given one by one, because what a refusal means depends on its place.
    pub fn send(&self, mail: &Mail) -> Result<(), SendError> {
        let mut connection = self.connect()?;
        let sender = connection.command(commands::Mail::new(Some(mail.from.clone()), Vec::new()));
        let sent = sender.map_err(|error| self.fail(Retry::ChannelDown, &error)).and_then(|_| {
            (connection.command(Rcpt::new(mail.to.clone(), Vec::new())))
                .and_then(|_| connection.command(Data))
                .and_then(|_| connection.message(&mail.bytes))
                .map_err(|error| self.fail(retry(&error), &error))
        });
        connection.abort();
        sent.map(drop)
    }

    /// Logs in and leaves again.
    pub fn probe(&self) -> Result<(), SendError> {
        self.connect().map(|mut connection| connection.abort())
    }

    fn connect(&self) -> Result<SmtpConnection, SendError> {
        let connect = || {
            let (server, us) = ((self.host.as_str(), self.port), ClientId::default());
            let tls = |mode| self.tls.as_ref().filter(|tls| tls.0 == mode).map(|tls| &tls.1);
            let mut connection =
                SmtpConnection::connect(server, Some(self.timeout), &us, tls(Tls::Implicit), None)?;
            if let Some(tls) = tls(Tls::StartTls) {
                connection.starttls(tls, &us)?;
            }
            if let Some(login) = &self.login {
                connection.auth(&[Mechanism::Plain, Mechanism::Login], login)?;
            }
            Ok(connection)
        };
        connect().map_err(|error: Error| self.fail(Retry::ChannelDown, &error))
    }

    fn fail(&self, retry: Retry, error: &Error) -> SendError {
        let cause = error.to_string().replace("internal client error: ", "");
        retry.because(format_args!("mail server {}:{}: {cause}", self.host, self.port))
    }
}

fn trust(config: &Smtp) -> Result<TlsParameters, SetupError> {
    let unusable = |error: Error| match &config.ca_file {
        Some(path) => SetupError::new(path, None, error),
        None => SetupError(format!("notify.smtp: {error}")),
    };
    let mut tls = TlsParameters::builder(config.host.clone());
    if let Some(path) = &config.ca_file {
        tls = tls.certificate_store(CertificateStore::None);
        for root in setup::certificates(path)? {
            let root = Certificate::from_der(root.der().to_vec()).map_err(unusable)?;
            tls = tls.add_root_certificate(root);
        }
    }
    tls.build_rustls().map_err(unusable)
}

fn retry(error: &Error) -> Retry {
    // 5.7.x is a matter of policy, such as "relaying denied", which the site will mend.
    let is_policy = error.to_string().contains(" 5.7.");
    match error.status().map(u16::from) {
        None | Some(421 | 530) => Retry::ChannelDown,
        Some(500..) if !is_policy => Retry::Never,
        Some(_) => Retry::Later,
    }
}
