//! The model APIs whose calls are caught.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Api {
    Messages,
    Chat,
    Responses,
}

impl Api {
    /// Gateways put what they like before an endpoint's name, so only the end of a path tells.
    pub(super) fn at(path: &str) -> Option<Self> {
        let mut steps = path.trim_end_matches('/').rsplit('/');
        match (steps.next()?, steps.next()?, steps.next()) {
            // A message added to an assistant's thread calls no model.
            ("messages", _, Some("threads")) => None,
            ("messages", ..) => Some(Self::Messages),
            ("completions", "chat", _) => Some(Self::Chat),
            ("responses", ..) => Some(Self::Responses),
            _ => None,
        }
    }
}
