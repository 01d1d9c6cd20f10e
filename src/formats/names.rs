//! Decodes text that holds names, for formats that declare no encoding.

use std::borrow::Cow;

use lodscope_base::files;

/// Like [`files::text`], but reads a byte that is not UTF-8 as Windows-1252. Faces find their materials by name, and
/// the replacement character would merge different names in a Chinese or Russian code page.
pub(super) fn text(bytes: &[u8]) -> Cow<'_, str> {
    if encoding_rs::Encoding::for_bom(bytes).is_some() || str::from_utf8(bytes).is_ok() {
        return files::text(bytes);
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text += &encoding_rs::WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0;
    }
    text.into()
}
