//! The servers that can take the place of each part of the data folder.

mod breaker;
mod http;

pub(crate) use self::breaker::Breaker;
pub(crate) use self::http::Http;

/// The usual cause of a URL that cannot be read.
pub(crate) const ON_PASSWORDS: &str =
    "a password with signs such as @, / or # must be percent-encoded, or in the password file";

/// A part with no address stays in the data folder.
#[derive(Clone, Default)]
pub struct Engines {
    /// PostgreSQL.
    pub catalogue: Option<Address>,
    /// VictoriaMetrics.
    pub samples: Option<Address>,
    /// Where samples are read, if that is elsewhere, as in a cluster.
    pub samples_read: Option<Address>,
    /// S3.
    pub archives: Option<Address>,
}

#[derive(Clone)]
pub struct Address {
    pub url: String,
    /// For a URL that has none.
    pub password: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Catalogue,
    Archives,
    Samples,
}

impl Part {
    /// The catalogue first, since samples elsewhere need it.
    pub const ALL: [Self; 3] = [Self::Catalogue, Self::Archives, Self::Samples];

    /// Its key in the configuration.
    pub fn id(self) -> &'static str {
        match self {
            Self::Catalogue => "catalogue",
            Self::Archives => "archives",
            Self::Samples => "samples",
        }
    }

    /// In the data folder.
    pub(crate) fn file_name(self) -> &'static str {
        if self == Self::Catalogue { "catalogue.sqlite" } else { self.id() }
    }
}

impl Engines {
    pub fn of(&self, part: Part) -> Option<&Address> {
        match part {
            Part::Catalogue => self.catalogue.as_ref(),
            Part::Archives => self.archives.as_ref(),
            Part::Samples => self.samples.as_ref(),
        }
    }
}
