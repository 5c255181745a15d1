//! Compressing a page.

use std::cell::RefCell;
use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::GzEncoder;
use parquet::basic::Compression as Codec;
use parquet::errors::Result;

use crate::write::Compression;

const ZSTD_LEVEL: i32 = 1;
/// How much of a page is compressed on trial.
const SAMPLE_BYTES: usize = 16 << 10;
/// A sample that keeps more of its size than this is not worth compressing.
const MAX_USEFUL_PERCENT: usize = 95;

/// The name of a compression in the footer.
pub(super) fn codec(compression: Compression) -> Codec {
    match compression {
        Compression::Zstd => Codec::ZSTD(Default::default()),
        Compression::Snappy => Codec::SNAPPY,
        Compression::Gzip => Codec::GZIP(Default::default()),
        Compression::None => Codec::UNCOMPRESSED,
    }
}

pub(super) fn compress(page: Vec<u8>, compression: Compression) -> Result<Bytes> {
    let compressed = match compression {
        Compression::Zstd => with_zstd(&page)?,
        Compression::Snappy => snap::raw::Encoder::new().compress_vec(&page)?,
        Compression::Gzip => {
            let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
            encoder.write_all(&page)?;
            encoder.finish()?
        }
        Compression::None => page,
    };
    Ok(compressed.into())
}

fn with_zstd(page: &[u8]) -> io::Result<Vec<u8>> {
    use zstd::bulk::Compressor;
    // Each thread keeps its compressor, to spare every page the cost of setting one up.
    thread_local! {
        static COMPRESSOR: RefCell<Option<Compressor<'static>>> = const { RefCell::new(None) };
    }
    COMPRESSOR.with_borrow_mut(|slot| match slot {
        Some(compressor) => compressor.compress(page),
        None => slot.insert(Compressor::new(ZSTD_LEVEL)?).compress(page),
    })
}

/// Whether a trial on the end of a large page shows that compressing it would gain nearly nothing.
pub(super) fn is_incompressible(page: &[u8], compression: Compression) -> Result<bool> {
    if page.len() <= 2 * SAMPLE_BYTES {
        return Ok(false);
    }
    let sample = page[page.len() - SAMPLE_BYTES..].to_vec();
    let compressed = compress(sample, compression)?;
    Ok(compressed.len() > SAMPLE_BYTES * MAX_USEFUL_PERCENT / 100)
}
