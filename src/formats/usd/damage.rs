//! The library trusts a binary layer. It panics at a wrong index, and a wrong count makes it ask for memory without end.

use std::cell::Cell;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use lodscope_base::error::{Invalid, ensure, invalid};
use openusd::usdc::{CrateFile, version};

/// LZ4 packs 255 bytes into one at best, and an integer that repeats takes two bits before that.
const MOST_COUNTED_PER_BYTE: u64 = 1024;
/// Of anything, in any layer within the limit on triangles.
const MOST_COUNTED: u64 = 4 * lodscope_asset::MAX_TRIANGLES as u64;

thread_local!(static EXPECTS_PANICS: Cell<bool> = const { Cell::new(false) });

/// None if it panics, which is then the file's fault and is not printed.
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

/// In a layer's tables, whatever is read as eight bytes by itself is a count.
struct CountGuard<'a> {
    bytes: Cursor<&'a [u8]>,
    most: u64,
    /// The bytes that a count of eight stands before are no count.
    last: u64,
}

impl Read for CountGuard<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(buffer)?;
        let count = <[u8; 8]>::try_from(&*buffer).map_or(0, u64::from_le_bytes);
        let is_data = matches!(std::mem::replace(&mut self.last, count), 2 | 8);
        if count > self.most && !is_data { Err(io::Error::other("a count is too large")) } else { Ok(length) }
    }
}

impl Seek for CountGuard<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(to)
    }
}

/// Those of its tables and of its lists.
pub(super) fn require_sound_counts(layer: &[u8]) -> Result<(), Invalid> {
    let most = (layer.len() as u64 * MOST_COUNTED_PER_BYTE).min(MOST_COUNTED);
    let file = CrateFile::open(CountGuard { bytes: Cursor::new(layer), most, last: 0 })
        .map_err(|error| invalid!("{error:#}"))?;
    let number =
        |at: u64| layer.get(at as usize..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u64::from_le_bytes(*bytes));
    for value in
        file.fields.iter().map(|field| field.value_rep).filter(|value| !value.is_inlined() && value.payload() > 0)
    {
        // The library does not make its type of types public.
        let kind = value.ty().map(|kind| format!("{kind:?}")).unwrap_or_default();
        let offset = match kind.as_str() {
            // Before that version, an array's count has 32 bits.
            _ if value.is_array() && file.version() < version(0, 7, 0) => continue,
            _ if value.is_array() || kind.ends_with("Vector") => 0,
            "Dictionary" | "VariantSelectionMap" => 0,
            // Its first byte says which lists it has.
            _ if kind.ends_with("ListOp") && number(value.payload()) & 0xfe != 0 => 1,
            _ => continue,
        };
        ensure!(number(value.payload() + offset) <= most, "the length of a list is too large");
    }
    Ok(())
}
