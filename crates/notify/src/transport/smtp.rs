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
    tls: Tls,
    trust: Option<Trust>,
    login: Option<Credentials>,
    timeout: Duration,
}

struct Trust {
    usual: TlsParameters,
    /// Checks the name and the handshake, but not who signed. Only for comparing with `listed`.
    unchecked: TlsParameters,
    /// The certificates of `ca_file`, as DER.
    listed: Vec<Vec<u8>>,
}

impl Relay {
    pub fn open(config: &Smtp, timeout: Duration) -> Result<Self, SetupError> {
        let port = config.port.unwrap_or(match config.tls {
            Tls::Upgraded => 587,
            Tls::Implicit => 465,
            Tls::None => 25,
        });
        let login = |user: &String| {
            let missing = || SetupError(format!("notify.smtp needs password_file or {PASSWORD}"));
            let password = setup::secret(config.password_file.as_deref(), PASSWORD)?;
            Ok(Credentials::new(user.clone(), password.ok_or_else(missing)?))
        };
        Ok(Self {
            host: config.host.clone(),
            port,
            tls: config.tls,
            trust: (config.tls != Tls::None).then(|| trust(config)).transpose()?,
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
        let down = |error: Error| self.fail(Retry::ChannelDown, &error);
        let trust = self.trust.as_ref();
        let mut connection = match (self.greet(trust.map(|trust| &trust.usual)), trust) {
            // `openssl req -x509` marks a certificate as an authority's, which rustls takes from no
            // server. That very one in `ca_file` is proof enough.
            (Err(error), Some(trust)) if error.to_string().contains("CaUsedAsEndEntity") => {
                let connection = self.greet(Some(&trust.unchecked)).map_err(down)?;
                if !connection.peer_certificate().is_ok_and(|own| trust.listed.contains(&own)) {
                    return Err(down(error));
                }
                connection
            }
            (connection, _) => connection.map_err(down)?,
        };
        if let Some(login) = &self.login {
            connection.auth(&[Mechanism::Plain, Mechanism::Login], login).map_err(down)?;
        }
        Ok(connection)
    }

    fn greet(&self, tls: Option<&TlsParameters>) -> Result<SmtpConnection, Error> {
        let (server, us) = ((self.host.as_str(), self.port), ClientId::default());
        let at_once = tls.filter(|_| self.tls == Tls::Implicit);
        let mut connection =
            SmtpConnection::connect(server, Some(self.timeout), &us, at_once, None)?;
        if let Some(tls) = tls.filter(|_| self.tls == Tls::Upgraded) {
            connection.starttls(tls, &us)?;
        }
        Ok(connection)
    }

    fn fail(&self, retry: Retry, error: &Error) -> SendError {
        let cause = error.to_string().replace("internal client error: ", "");
        retry.because(format_args!("mail server {}:{}: {cause}", self.host, self.port))
    }
}

fn trust(config: &Smtp) -> Result<Trust, SetupError> {
    let unusable = |error: Error| match &config.ca_file {
        Some(path) => SetupError::new(path, None, error),
        None => SetupError(format!("notify.smtp: {error}")),
    };
    let (mut tls, mut listed) = (TlsParameters::builder(config.host.clone()), Vec::new());
    if let Some(path) = &config.ca_file {
        tls = tls.certificate_store(CertificateStore::None);
        for root in setup::certificates(path)? {
            listed.push(root.der().to_vec());
            let root = Certificate::from_der(root.der().to_vec()).map_err(unusable)?;
            tls = tls.add_root_certificate(root);
        }
    }
    let unchecked =
        tls.clone().dangerous_accept_invalid_certs(true).build_rustls().map_err(unusable)?;
    Ok(Trust { usual: tls.build_rustls().map_err(unusable)?, unchecked, listed })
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
