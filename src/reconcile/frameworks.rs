//! Adds to the advice on recorded requests how to follow it in the framework that sends them.

use itertools::Itertools;

use crate::finding::{AdvisedBreakpoints, Finding};
use crate::outcome::model_call::ModelCall;
use crate::rules::source::{Sdk, Sink};
use crate::rules::{Caching, Provider};

pub(crate) fn name_framework_options(findings: &mut [Finding], calls: &[ModelCall]) {
    let senders = calls.iter().filter(|call| may_need_breakpoints(call));
    let frameworks = senders.map(|call| call.framework);
    let frameworks = frameworks
        .unique_by(|it| it.map(|sdk| &sdk.title))
        .collect_vec();
    for finding in findings {
        for sdk in frameworks.iter().flatten() {
            let way = finding.advised.and_then(|advised| way_to_ask(sdk, advised));
            let Some(way) = way else {
                continue;
            };
            finding.help += &match frameworks.len() {
                1 => format!(". In {}, {way}", sdk.title),
                _ => format!(". If {} sends these requests, {way}", sdk.title),
            };
        }
    }
}

fn may_need_breakpoints(call: &ModelCall) -> bool {
    let provider = call.provider.and_then(Provider::named);
    !call.is_fragment && provider.is_none_or(|provider| provider.caching == Caching::Breakpoints)
}

fn way_to_ask(sdk: &Sdk, advised: AdvisedBreakpoints) -> Option<String> {
    let (name, provider) = Provider::all().find(|(_, it)| std::ptr::eq(*it, advised.provider))?;
    if provider.caching != Caching::Breakpoints || provider.max_writes == Some(0) {
        return None;
    }
    // A framework for many providers has the provider's name in each option and marker.
    let is_its_own = |word: &&str| word.to_lowercase().contains(name);
    let is_usual = sdk.offers.is_empty() || sdk.offers.contains_key(name);
    let usual = || sdk.caching_advice.clone().filter(|_| is_usual);
    let option = |list: fn(&Sink) -> &Vec<String>| {
        let mut options = sdk.sinks.iter().flat_map(list).map(String::as_str);
        let option = options.find(|it| is_its_own(it) || sdk.offers.is_empty())?;
        Some(format!("`{option}`"))
    };
    let marker = || {
        let mut names = sdk.markers.iter().filter_map(|it| it.words().next_back());
        Some(format!("use `{}`", names.find(is_its_own)?))
    };
    let (for_system, for_history) = (option(|it| &it.system_caching), option(|it| &it.caching));
    match (for_system, for_history) {
        (_, history) if advised.is_rolling => usual().or(history.map(|it| format!("set {it}"))),
        // The usual way may mark only the newest message, which no other conversation reads.
        (Some(system), Some(history)) => Some(format!(
            "set {system}, and {history} too if a history is resent"
        )),
        (Some(system), None) => Some(format!("set {system}")),
        (None, _) => usual(),
    }
    .or_else(marker)
}
