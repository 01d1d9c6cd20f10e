#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// A success message. The next command dismisses it too.
    Done,
    Warning,
    Error,
}

/// A message that stays until it is dismissed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notice {
    pub severity: Severity,
    pub text: String,
}

impl Notice {
    pub(super) fn warnings(texts: Vec<String>) -> Vec<Self> {
        texts.into_iter().map(|text| Self { severity: Severity::Warning, text }).collect()
    }
}
