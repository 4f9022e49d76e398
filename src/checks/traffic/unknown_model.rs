//! `unknown-model`

use super::symptom::{Highlight, Symptom};
use crate::cache::Step;
use crate::rules::Rule;

pub(super) fn on_request<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let model = &step.route.model;
    let missing = match (model.min_tokens, model.input_price) {
        (Some(_), Some(_)) => return None,
        (None, None) => "minimum or price",
        (None, Some(_)) => "minimum",
        (Some(_), None) => "price",
    };
    let (message, help) = if model.id.is_empty() {
        (
            format!("the request names no model, so no {missing} is known"),
            "record the URL or the model with each request".to_owned(),
        )
    } else {
        (
            format!("no {missing} is known for `{}`", model.id),
            format!(
                "in prefixlint.toml, add `[models.{:?}]` with `like = \"a known model\"`, or with `min-tokens` and `input-price`",
                model.id
            ),
        )
    };
    Some(Symptom {
        place: model.id.clone(),
        help: Some(help),
        ..Symptom::new(Rule::UnknownModel, Highlight::at("/model"), message)
    })
}
