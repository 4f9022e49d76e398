//! `missing-playbook`: a large catalog with nothing to say where to start.

use itertools::Itertools;

use super::too_large::are_large;
use crate::catalog::{Catalog, Part, Tool};
use crate::finding::Finding;
use crate::rules::Rule;
use crate::text::humanize;

pub(super) fn missing_playbook(catalog: &Catalog) -> Option<Finding> {
    let instructions = catalog.instructions.as_deref().unwrap_or_default();
    // Tools in a model API's form have a system prompt for this, which is not in the file.
    let is_unguided = catalog.tools.iter().all(Tool::is_mcp)
        && instructions.trim().is_empty()
        && catalog.guides.is_empty();
    (is_unguided && catalog.tools.len() > 1 && are_large(&catalog.tools.iter().collect_vec())).then(
        || {
            let message = format!(
                "`{}` has {} and no instructions, prompts or resources to say which to use first",
                catalog.server,
                humanize::count(catalog.tools.len(), "tool")
            );
            catalog.finding(Rule::MissingPlaybook, Part::Tools, message)
        },
    )
}
