//! The tokens that a cause loses in one request, and their price.

use crate::prompt::Usage;
use crate::rules::Model;

/// Tokens that a request could have read, and did not.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loss {
    /// The tokens that the request reads if this is its only fault. `ideal` is what it reads
    /// without it.
    pub floor: u64,
    pub ideal: u64,
    /// Tokens that a fix would newly pay to write.
    pub extra_writes: u64,
    /// Some change would prevent it.
    pub is_avoidable: bool,
}

impl Loss {
    pub(crate) fn between(floor: u64, ideal: u64) -> Self {
        Self {
            floor,
            ideal: ideal.max(floor),
            extra_writes: 0,
            is_avoidable: true,
        }
    }

    pub(crate) fn tokens(self) -> u64 {
        self.ideal - self.floor
    }

    /// What it added to the bill of a request.
    pub(crate) fn cost(self, billed: Usage, model: &Model) -> Option<f64> {
        let saved =
            model.cost(billed.reading(self.floor))? - model.cost(billed.reading(self.ideal))?;
        Some(saved - model.write_premium(self.extra_writes)?)
    }
}
