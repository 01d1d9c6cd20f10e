//! Guards against damaged binary layers. openusd panics on a wrong index, and allocates without limit on a wrong count.

use std::cell::Cell;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use lodscope_base::error::{Invalid, ensure, invalid};
use openusd::usdc::{CrateFile, version};

/// The most items that a byte can hold. LZ4 packs at best 255 bytes into one, and before that a repeated integer takes
/// two bits.
const MAX_COUNT_PER_BYTE: u64 = 1024;
/// The largest count of anything in a layer that is within the triangle limit.
const MAX_COUNT: u64 = 4 * lodscope_asset::MAX_TRIANGLES as u64;

thread_local!(static EXPECTS_PANICS: Cell<bool> = const { Cell::new(false) });

/// Runs `read`, and returns None if it panics. The panic is the file's fault, and is not printed.
pub(super) fn unless_damaged<T>(read: impl FnOnce() -> T) -> Option<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !EXPECTS_PANICS.get() {
                usual(panic)
            }
        }));
    });
    let before = EXPECTS_PANICS.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    EXPECTS_PANICS.set(before);
    outcome.ok()
}

/// A reader that fails on an excessive count. In a layer's tables, any single read of eight bytes is a count.
struct CountGuard<'a> {
    bytes: Cursor<&'a [u8]>,
    max_count: u64,
    /// The previous count. The eight bytes that follow a count of 2 or 8 are data.
    last: u64,
}

impl Read for CountGuard<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(buffer)?;
        let count = <[u8; 8]>::try_from(&*buffer).map_or(0, u64::from_le_bytes);
        let is_data = matches!(std::mem::replace(&mut self.last, count), 2 | 8);
        if count > self.max_count && !is_data { Err(io::Error::other("a count is too large")) } else { Ok(length) }
    }
}

impl Seek for CountGuard<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(to)
    }
}

/// Checks that the counts of a binary layer's tables and lists are plausible.
pub(super) fn require_sound_counts(layer: &[u8]) -> Result<(), Invalid> {
    let max_count = (layer.len() as u64 * MAX_COUNT_PER_BYTE).min(MAX_COUNT);
    let file = CrateFile::open(CountGuard { bytes: Cursor::new(layer), max_count, last: 0 })
        .map_err(|error| invalid!("{error:#}"))?;
    let number =
        |at: u64| layer.get(at as usize..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u64::from_le_bytes(*bytes));
    for value in
        file.fields.iter().map(|field| field.value_rep).filter(|value| !value.is_inlined() && value.payload() > 0)
    {
        // openusd's enum of value types is private, so match on its debug name.
        let kind = value.ty().map(|kind| format!("{kind:?}")).unwrap_or_default();
        let offset = match kind.as_str() {
            // Before version 0.7, an array's count has 32 bits.
            _ if value.is_array() && file.version() < version(0, 7, 0) => continue,
            _ if value.is_array() || kind.ends_with("Vector") => 0,
            "Dictionary" | "VariantSelectionMap" => 0,
            // A list op's first byte says which lists it has.
            _ if kind.ends_with("ListOp") && number(value.payload()) & 0xfe != 0 => 1,
            _ => continue,
        };
        ensure!(number(value.payload() + offset) <= max_count, "the length of a list is too large");
    }
    Ok(())
}
