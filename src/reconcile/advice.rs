//! Replaces the advice of a finding about breakpoints with the plan for its requests.

use crate::cache::{Plan, Relation, Step};
use crate::checks::traffic::Symptom;
use crate::finding::{AdvisedBreakpoints, Finding};
use crate::rules::{Rule, Severity};

/// What a check advises, from the two requests that it has seen.
pub(super) fn breakpoints_for(step: &Step, symptom: &Symptom) -> Option<AdvisedBreakpoints> {
    let (_, pair) = step.with_pair()?;
    (symptom.rule == Rule::MissingBreakpoint).then(|| AdvisedBreakpoints {
        provider: step.route.provider,
        is_rolling: !pair.is_sibling() && pair.relation != Relation::Repeats,
    })
}

/// A check has seen only two requests, so the plan is better advice. The check's own is kept where
/// the prefix must be fixed first, since the plan takes the prompts as they are.
pub(super) fn advised(finding: Finding, plan: Option<&Plan>) -> Finding {
    let plan = plan.filter(|plan| match finding.rule {
        Rule::TtlExpired => plan.is_worthwhile() && plan.breakpoints.iter().any(|it| it.long),
        _ => true,
    });
    match plan.filter(|plan| !plan.is_interim) {
        Some(plan) if !plan.breakpoints.is_empty() => {
            let syntax = plan.syntax();
            let syntax = syntax.map(|syntax| format!(". A breakpoint is {syntax}"));
            Finding {
                help: plan.rule() + &syntax.unwrap_or_default(),
                advised: finding.advised.map(|advised| AdvisedBreakpoints {
                    is_rolling: plan.is_rolling(),
                    ..advised
                }),
                ..finding
            }
        }
        Some(plan) if !plan.never_differed => Finding {
            help: plan.rule(),
            advised: None,
            severity: match finding.rule {
                Rule::MissingBreakpoint => Severity::Note,
                _ => finding.severity,
            },
            ..finding
        },
        _ => finding,
    }
}
