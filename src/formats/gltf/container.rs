//! The GLB container: a header, a JSON chunk and a binary chunk.

use lodscope_base::error::{Invalid, ensure, invalid};

const MAGIC: &[u8] = b"glTF";
const JSON_CHUNK: &[u8] = b"JSON";
const BINARY_CHUNK: &[u8] = b"BIN\0";

/// The JSON text, and the binary chunk if there is one. A file without GLB's signature is all JSON.
pub(crate) fn split(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>), Invalid> {
    if !bytes.starts_with(MAGIC) {
        return Ok((bytes, None));
    }
    let truncated = || invalid!("the file is truncated: it ends after {} bytes", bytes.len());
    let word = |at: usize| bytes.get(at..).and_then(<[u8]>::first_chunk).map(|word| u32::from_le_bytes(*word) as usize);
    let (version, length) = word(4).zip(word(8)).ok_or_else(truncated)?;
    ensure!(version == 2, "this is GLB version {version}, and lodscope reads version 2");
    ensure!(length <= bytes.len(), "the file is truncated: it has {} of its {length} bytes", bytes.len());

    let mut json = None;
    let mut binary = None;
    let mut at = 12;
    while at + 8 <= length {
        let size = word(at).ok_or_else(truncated)?;
        let chunk = bytes[at + 8..].get(..size).ok_or_else(truncated)?;
        match &bytes[at + 4..at + 8] {
            JSON_CHUNK => json = json.or(Some(chunk)),
            BINARY_CHUNK => binary = binary.or(Some(chunk)),
            _ => {}
        }
        at += 8 + size;
    }
    Ok((json.ok_or_else(|| invalid!("the GLB has no JSON chunk"))?, binary))
}

pub(crate) fn join(json: &[u8], binary: &[u8]) -> Result<Vec<u8>, Invalid> {
    let word =
        |size: usize| u32::try_from(size).map(u32::to_le_bytes).map_err(|_| invalid!("a GLB cannot exceed 4 GiB"));
    let mut bytes = [MAGIC, &2u32.to_le_bytes(), &[0; 4]].concat();
    for (kind, data, padding) in [(JSON_CHUNK, json, b' '), (BINARY_CHUNK, binary, 0)] {
        if !data.is_empty() {
            bytes.extend(word(data.len().next_multiple_of(4))?);
            bytes.extend(kind);
            bytes.extend(data);
            bytes.resize(bytes.len().next_multiple_of(4), padding);
        }
    }
    let length = word(bytes.len())?;
    bytes[8..12].copy_from_slice(&length);
    Ok(bytes)
}
