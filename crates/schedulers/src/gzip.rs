//! Unpacks gzip, as long as it grows no more than text does.

use std::io::{self, Read, Take};

use flate2::read::MultiGzDecoder;

/// Accounting packs to a tenth or a hundredth, and a run of one byte to a thousandth.
const MOST_GROWTH: u64 = 500;
/// Up to here, it may grow as it likes.
const HARMLESS_BYTES: u64 = 64 << 20;

pub struct Unpacked<Packed> {
    /// The `Take` only counts.
    decoder: MultiGzDecoder<Take<Packed>>,
    bytes: u64,
}

impl<Packed: Read> Unpacked<Packed> {
    pub fn new(packed: Packed) -> Self {
        Self { decoder: MultiGzDecoder::new(packed.take(u64::MAX)), bytes: 0 }
    }
}

impl<Packed: Read> Read for Unpacked<Packed> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let packed = u64::MAX - self.decoder.get_ref().limit();
        if self.bytes > HARMLESS_BYTES.max(packed * MOST_GROWTH) {
            let cause = format!("it unpacks to over {MOST_GROWTH} times its size; unpack it first");
            return Err(io::Error::other(cause));
        }
        self.decoder.read(buffer).inspect(|length| self.bytes += *length as u64)
    }
}
