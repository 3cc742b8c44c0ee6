//! zlib and gzip streams, as compressed terms and BEAM files hold them.

use std::cell::RefCell;

use libdeflater::{CompressionLvl, Compressor, Decompressor};

/// Deflate cannot expand a stream more than this, so a larger claimed size is false.
const MAX_EXPANSION: usize = 1032;

/// Short texts shrink less, so the first attempt to compress has this many bytes more.
const SPARE: usize = 32 << 10;

thread_local! {
    /// Level 1 is twice as fast as the default, for 7% more bytes.
    static COMPRESSOR: RefCell<Compressor> = RefCell::new(Compressor::new(CompressionLvl::new(1).unwrap_or_default()));
}

/// Appends `data` to `out` as a zlib stream.
pub fn deflate_into(data: &[u8], out: &mut Vec<u8>) {
    COMPRESSOR.with_borrow_mut(|compressor| {
        let start = out.len();
        // The room has to be cleared first, and most terms shrink to a quarter.
        let worst = compressor.zlib_compress_bound(data.len());
        let mut attempt = |room: usize| {
            out.resize(start + room, 0);
            compressor.zlib_compress(data, &mut out[start..])
        };
        let written =
            attempt(worst.min(worst / 3 + SPARE)).or_else(|_| attempt(worst)).expect("room for the worst case");
        out.truncate(start + written);
    });
}

/// The contents of a zlib stream, if it is sound and they are `size` bytes long.
pub fn inflate(stream: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut data = buffer_for(stream, size)?;
    (Decompressor::new().zlib_decompress(stream, &mut data).ok()? == size).then_some(data)
}

/// `data` as a gzip file.
pub fn gzip(data: &[u8]) -> Vec<u8> {
    let mut compressor = Compressor::new(CompressionLvl::default());
    let mut out = vec![0; compressor.gzip_compress_bound(data.len())];
    let written = compressor.gzip_compress(data, &mut out).expect("room for the worst case");
    out.truncate(written);
    out
}

/// The contents of a gzip file, if it is sound.
pub fn gunzip(file: &[u8]) -> Option<Vec<u8>> {
    let mut data = buffer_for(file, u32::from_le_bytes(*file.last_chunk()?) as usize)?;
    (Decompressor::new().gzip_decompress(file, &mut data).ok()? == data.len()).then_some(data)
}

fn buffer_for(stream: &[u8], claimed: usize) -> Option<Vec<u8>> {
    (claimed <= stream.len().saturating_mul(MAX_EXPANSION)).then(|| vec![0; claimed])
}
