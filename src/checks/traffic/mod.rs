//! Checks on recorded requests.

mod below_minimum;
mod breakpoint_on_volatile;
mod broken;
mod cache_key_changed;
mod history_rewritten;
mod lookback_exceeded;
mod missing_breakpoint;
mod missing_cache_key;
mod model_switched;
mod parallel_cold_start;
mod rejected;
mod setting_changed;
mod side_call_prefix;
mod static_after_dynamic;
mod symptom;
mod system_changed;
mod tool_definition_changed;
mod tool_order_changed;
mod tool_set_changed;
mod ttl_expired;
mod unexplained_miss;
mod unknown_model;
mod unordered_in_prefix;
mod unsorted_json;
mod volatile_value;
mod write_never_read;

use broken::Broken;
pub(crate) use history_rewritten::TRIMMED;
pub(crate) use symptom::{Earlier, Highlight, StreamCondition, Symptom};
pub(crate) use volatile_value::on_only_request;

use crate::cache::Step;

/// The first of these that fits a break names it.
const ON_BREAK: &[fn(Broken) -> Option<Symptom>] = &[
    model_switched::on_break,
    cache_key_changed::on_break,
    setting_changed::on_break,
    volatile_value::on_break,
    unsorted_json::on_break,
    unordered_in_prefix::on_break,
    tool_set_changed::on_break,
    tool_order_changed::on_break,
    tool_definition_changed::on_break,
    breakpoint_on_volatile::on_break,
    system_changed::on_break,
    history_rewritten::on_break,
];

/// Each of these looks at every request.
const ON_REQUEST: &[for<'a> fn(&'a Step) -> Option<Symptom<'a>>] = &[
    model_switched::on_request,
    setting_changed::on_request,
    history_rewritten::on_request,
    lookback_exceeded::on_request,
    ttl_expired::on_request,
    parallel_cold_start::on_request,
    breakpoint_on_volatile::on_request,
    missing_breakpoint::on_request,
    static_after_dynamic::on_request,
    below_minimum::on_request,
    write_never_read::on_request,
    unknown_model::on_request,
];

pub(crate) fn check<'a>(step: &'a Step<'a>) -> Vec<Symptom<'a>> {
    let mut symptoms = Vec::new();
    if let Some((request, pair)) = step.with_pair() {
        let breaks = pair.breaks.iter().map(|at| Broken {
            request,
            pair,
            at,
            dropped: step.dropped,
        });
        symptoms
            .extend(breaks.filter_map(|broken| ON_BREAK.iter().find_map(|check| check(broken))));
    }
    if let Some((name, first)) = step.diagnosis.zip(symptoms.first_mut()) {
        first
            .details
            .push(format!("the provider's diagnostics report `{name}`"));
    }
    let has_break = !symptoms.is_empty();
    side_call_prefix::add(step, &mut symptoms);
    rejected::add(step, &mut symptoms);
    symptoms.extend(ON_REQUEST.iter().filter_map(|check| check(step)));
    if !has_break && symptoms.iter().all(|symptom| symptom.loss.is_none()) {
        symptoms.extend(unexplained_miss::on_request(step));
    }
    symptoms
}
