//! A stretch of a source file or template.

use std::ops::Range;

use super::texts::Text;
use crate::finding::{Excerpt, Location, Related};

#[derive(Clone)]
pub(super) struct SourceSpan<'a> {
    pub file: &'a Text,
    pub span: Range<usize>,
}

impl SourceSpan<'_> {
    pub(super) fn location(&self) -> Location {
        Location::at_offset(&self.file.path, &self.file.content, self.span.start)
    }

    pub(super) fn written(&self) -> &str {
        self.file.content.get(self.span.clone()).unwrap_or_default()
    }

    pub(super) fn labelled(&self, message: &str) -> Related {
        Related {
            location: self.location(),
            message: message.to_owned(),
            excerpt: Some(Excerpt::of_line(&self.file.content, self.span.clone())),
        }
    }
}

pub(super) fn is_same_line(one: &Location, other: &Location) -> bool {
    one.line == other.line && one.path == other.path
}
