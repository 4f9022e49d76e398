//! Follows a transcript's thinking, which some models drop from the prompt at each new user turn.

use crate::recording::json::Node;

#[derive(Default)]
pub(super) struct ThinkingTurns {
    has_thought: bool,
    has_ended: bool,
}

impl ThinkingTurns {
    pub(super) fn observe_answer(&mut self, content: Node) {
        let is_thinking = |block: Node| {
            block
                .get("type")
                .string()
                .is_some_and(|it| it.ends_with("thinking"))
        };
        self.has_thought |= content.elements().any(is_thinking);
    }

    /// For a message from the user, and not for a tool's result.
    pub(super) fn observe_user_turn(&mut self) {
        self.has_ended |= std::mem::take(&mut self.has_thought);
    }

    /// Whether a turn with thinking has ended since the last call.
    pub(super) fn take_ended(&mut self) -> bool {
        std::mem::take(&mut self.has_ended)
    }
}
