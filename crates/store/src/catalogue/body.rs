//! The wide part of a run: a byte for the version, then its JSON, packed with zstd.

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use jobgauge_model::{Evidence, Job, NodeSpec, Process, Spark, Verdict};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use zstd::bulk::{Compressor, Decompressor};
use zstd::dict::{DecoderDictionary, EncoderDictionary};

use super::Run;
use crate::damage::unless_damaged;

const VERSION: u8 = 1;
/// Typical bodies, for zstd to refer to. Changing one byte of it takes a new version.
const DICTIONARY: &[u8] = include_bytes!("body-1.dictionary");
const MOST_BYTES: usize = 256 << 20;

static FOR_PACKING: LazyLock<EncoderDictionary> =
    LazyLock::new(|| EncoderDictionary::copy(DICTIONARY, 3));
static FOR_UNPACKING: LazyLock<DecoderDictionary> =
    LazyLock::new(|| DecoderDictionary::copy(DICTIONARY));

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Body<'a> {
    record: Cow<'a, Job>,
    /// The evidence's job, where it differs from the record.
    measured: Option<Cow<'a, Job>>,
    node: Option<Arc<NodeSpec>>,
    processes: Cow<'a, [Process]>,
    verdict: Cow<'a, Verdict>,
    sparks: Cow<'a, [Spark]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    plain_advice: Option<i64>,
}

/// Making one takes longer than packing a run, so it is made once for many.
pub(super) struct Packer(Compressor<'static>);

impl Packer {
    pub fn new() -> io::Result<Self> {
        let mut compressor = Compressor::with_prepared_dictionary(&FOR_PACKING)?;
        compressor.include_checksum(true)?;
        Ok(Self(compressor))
    }

    pub fn run(&mut self, run: &Run) -> io::Result<Vec<u8>> {
        self.bytes(&to_json(run)?)
    }

    pub fn bytes(&mut self, plain: &[u8]) -> io::Result<Vec<u8>> {
        Ok([&[VERSION][..], &self.0.compress(plain)?].concat())
    }
}

pub(super) struct Unpacker(Decompressor<'static>);

impl Unpacker {
    pub fn new() -> io::Result<Self> {
        Decompressor::with_prepared_dictionary(&FOR_UNPACKING).map(Self)
    }

    /// Has the record, evidence, verdict and sparks; all else is in columns.
    pub fn run(&mut self, packed: &[u8]) -> io::Result<Run> {
        let body: Body = serde_json::from_slice(&self.bytes(packed)?)?;
        let record = body.record.into_owned();
        let evidence = Evidence {
            job: body.measured.map_or_else(|| record.clone(), Cow::into_owned),
            node: body.node,
            processes: body.processes.into_owned(),
            ..Evidence::default()
        };
        let (verdict, sparks) = (body.verdict.into_owned(), body.sparks.into_owned());
        let plain_advice = body.plain_advice;
        Ok(Run { record, evidence, verdict, plain_advice, sparks, ..Run::default() })
    }

    pub fn bytes(&mut self, packed: &[u8]) -> io::Result<Vec<u8>> {
        match packed {
            [VERSION, frame @ ..] => self.0.decompress(frame, MOST_BYTES),
            _ => Err(io::Error::other(format!("it is not of version {VERSION}"))),
        }
    }
}

/// Unpacks all the bodies and scripts of a catalogue, and reports the damaged as those of `path`.
pub(crate) fn verify_bodies(catalogue: &Connection, path: &Path) -> rusqlite::Result<()> {
    let Some(mut unpacker) = unless_damaged("the dictionary", Unpacker::new()) else {
        return Ok(());
    };
    let mut all =
        catalogue.prepare("SELECT body FROM bodies UNION ALL SELECT packed FROM scripts")?;
    for packed in all.query_map((), |row| row.get::<_, Vec<u8>>(0))? {
        let what = format_args!("{}: a job's record or script", path.display());
        unless_damaged(what, unpacker.bytes(&packed?));
    }
    Ok(())
}

pub(super) fn to_json(run: &Run) -> serde_json::Result<Vec<u8>> {
    let Run { record, evidence, verdict, sparks, .. } = run;
    let mut body = Body {
        record: Cow::Borrowed(record),
        measured: (evidence.job != *record).then_some(Cow::Borrowed(&evidence.job)),
        node: evidence.node.clone(),
        processes: Cow::Borrowed(&evidence.processes),
        verdict: Cow::Borrowed(verdict),
        sparks: Cow::Borrowed(sparks),
        plain_advice: run.plain_advice,
    };
    // JSON has null for a number that is not finite, which these fields would not read back.
    let is_finite = |spark: &Spark| spark.mean.is_finite() && spark.peak.is_finite();
    if !sparks.iter().all(is_finite) {
        body.sparks.to_mut().retain(is_finite);
    }
    if verdict.findings.iter().flat_map(|found| &found.facts).any(|fact| !fact.value.is_finite()) {
        for finding in &mut body.verdict.to_mut().findings {
            finding.facts.retain(|fact| fact.value.is_finite());
        }
    }
    serde_json::to_vec(&body)
}
