//! The steps of slimming, and what each takes out.

use strum::Display;

use crate::catalog::Tool;
use crate::prompt::tokens;

#[derive(Clone, Copy, PartialEq, Eq, Display)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Transform {
    UnusedDefs,
    Annotations,
    NoOpKeywords,
    TrimText,
    Hoist,
}

/// Of the tools as a model is sent them, and of any text hoisted out of them.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub(crate) struct Size {
    pub bytes: u64,
    pub tokens: u64,
}

impl Size {
    pub(super) fn of(texts: impl IntoIterator<Item = String>) -> Self {
        texts.into_iter().fold(Self::default(), |sum, text| Self {
            bytes: sum.bytes + text.len() as u64,
            tokens: sum.tokens + tokens::count(&text),
        })
    }

    pub(super) fn of_tools(tools: &[Tool], hoisted: Option<&String>) -> Self {
        Self::of(tools.iter().map(Tool::rendered).chain(hoisted.cloned()))
    }

    pub(crate) fn less(self, other: Self) -> Self {
        Self {
            bytes: self.bytes.saturating_sub(other.bytes),
            tokens: self.tokens.saturating_sub(other.tokens),
        }
    }
}

/// Text that a lossy transform took out.
pub(crate) struct Removal {
    pub transform: Transform,
    pub tools: Vec<String>,
    /// Empty for the tool's own description.
    pub parameter: String,
    pub text: String,
}
