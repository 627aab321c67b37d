//! A large request body, which may be gzipped.

use std::borrow::Cow;
use std::io::Read;
use std::mem;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_ENCODING, CONTENT_LENGTH, EXPECT};
use flate2::bufread::MultiGzDecoder;
use http_body_util::BodyExt;
use jobgauge_model::Bytes;
use jobgauge_store::Principal;

use crate::Failure;
use crate::limits::Claim;

/// No text begins so, and not every sender says what it sends.
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const LONGEST_DISCARD: Duration = Duration::from_secs(5);
const UNPACKED_AT_ONCE: u64 = 1 << 20;

/// A body as it was sent. Its memory counts, unpacked too, for as long as this lives.
pub struct Packed {
    bytes: axum::body::Bytes,
    is_gzip: bool,
    most: usize,
    claim: Claim,
}

impl Packed {
    /// Refuses a sender who may not write jobs. `what` names the contents, in the plural.
    pub async fn read_from_scheduler(
        sender: &Principal,
        what: &str,
        request: Request,
        most: usize,
    ) -> Result<Self, Failure> {
        if !sender.may_write_jobs() {
            let cause = format!("{what} are written by the roles scheduler and admin");
            return Err(refuse(request.into_body(), Failure::forbidden(cause)).await);
        }
        Self::read(request, most).await
    }

    /// The limit holds before and after unpacking.
    pub async fn read(request: Request, most: usize) -> Result<Self, Failure> {
        let (head, mut body) = request.into_parts();
        let header = |name| head.headers.get(name).map(|value| value.to_str().unwrap_or("?"));
        let is_gzip = match header(CONTENT_ENCODING).map(str::to_ascii_lowercase).as_deref() {
            None | Some("" | "identity") => false,
            Some("gzip" | "x-gzip") => true,
            Some(other) => {
                let cause = format!("the Content-Encoding is {other:.40}; send gzip or none");
                let failure = Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, cause);
                return Err(refuse(body, failure).await);
            }
        };
        let announced = header(CONTENT_LENGTH).and_then(|length| length.parse().ok());
        if announced.is_some_and(|length: usize| length > most) {
            // Such a sender waits to be asked for its body.
            let unsent = header(EXPECT).map(|_| Body::empty());
            return Err(refuse(unsent.unwrap_or(body), too_large("the body", most)).await);
        }

        // A body that comes in one piece is not copied.
        let (mut earlier, mut last) = (Vec::new(), axum::body::Bytes::new());
        let claim = Claim::default();
        while let Some(frame) = body.frame().await {
            let broken = |cause| Failure::bad_request(format!("the body broke off: {cause}"));
            let data = frame.map_err(broken)?.into_data().unwrap_or_default();
            let room = match earlier.len() + last.len() + data.len() > most {
                true => Err(too_large("the body", most)),
                false => claim.add(data.len()),
            };
            if let Err(failure) = room {
                drop((earlier, last, claim));
                return Err(refuse(body, failure).await);
            }
            earlier.extend_from_slice(&mem::replace(&mut last, data));
        }
        if !earlier.is_empty() {
            earlier.extend_from_slice(&last);
            last = earlier.into();
        }
        let bytes = last;
        Ok(Self { is_gzip: is_gzip || bytes.starts_with(GZIP_MAGIC), bytes, most, claim })
    }

    pub fn is_plain_and_within(&self, bytes: usize) -> bool {
        !self.is_gzip && self.bytes.len() <= bytes
    }

    /// For what has been made of the body to count in its place.
    pub fn into_claim(self) -> Claim {
        self.claim
    }

    /// Takes time, so it belongs on a blocking thread.
    pub fn unpack(&self) -> Result<Cow<'_, [u8]>, Failure> {
        if !self.is_gzip {
            return Ok(self.bytes[..].into());
        }
        let (mut bytes, mut unpacked) = (Vec::new(), MultiGzDecoder::new(&self.bytes[..]));
        let broken = |cause| Failure::bad_request(format!("the body is not whole gzip: {cause}"));
        loop {
            match unpacked
                .by_ref()
                .take(UNPACKED_AT_ONCE)
                .read_to_end(&mut bytes)
                .map_err(broken)?
            {
                0 => return Ok(bytes.into()),
                _ if bytes.len() > self.most => {
                    return Err(too_large("unpacked, the body", self.most));
                }
                more => self.claim.add(more)?,
            }
        }
    }
}

/// Reads on for a moment: closed in mid-upload, the client would see a broken pipe and no cause.
pub async fn refuse<Answer>(mut body: Body, answer: Answer) -> Answer {
    let discard = async { while let Some(Ok(_)) = body.frame().await {} };
    _ = tokio::time::timeout(LONGEST_DISCARD, discard).await;
    answer
}

fn too_large(what: &str, most: usize) -> Failure {
    let cause = format!("{what} is larger than {}; send it in parts", Bytes(most as u64));
    Failure::new(StatusCode::PAYLOAD_TOO_LARGE, cause)
}
