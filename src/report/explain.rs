//! Describes rules and models, from the tables under `rules/`.

use itertools::Itertools;
use strum::VariantArray;

use super::printable::printable;
use super::style::{self, BOLD, DIM, paint};
use crate::prompt::Layer;
use crate::rules::{Caching, Model, Models, Provider, Rule};
use crate::text::humanize::{grouped, list};

const WIDTH: usize = 96;

pub(crate) fn rules() -> String {
    let row = |rule: &Rule| {
        let about = rule.about();
        let severity = paint(style::of(about.severity), format!("{:7}", about.severity));
        format!(
            "{} {severity} {}\n",
            paint(BOLD, format!("{rule:24}")),
            about.summary
        )
    };
    let more = "`prefixlint explain RULE` says more; `prefixlint explain models` lists the models.";
    format!(
        "{}\n{}\n",
        Rule::VARIANTS.iter().map(row).join(""),
        paint(DIM, more)
    )
}

pub(crate) fn rule(rule: Rule) -> String {
    let about = rule.about();
    let section = |heading: &str, text: &str| {
        format!(
            "\n{}\n{}\n",
            paint(BOLD, heading),
            textwrap::indent(text.trim_end(), "  ")
        )
    };
    let prose =
        |heading, text: &str| section(heading, &textwrap::fill(text, style::wrapping(WIDTH)));
    [
        format!(
            "{}: {}\n{}\n",
            paint(BOLD, rule),
            about.summary,
            paint(DIM, scope(rule))
        ),
        prose("What it finds", &about.what),
        prose("Why it matters", &about.why),
        section("Example", &about.bad),
        prose("Fix", &sentence(&about.help)),
        format!("\n{}", textwrap::indent(&about.good, "  ")),
    ]
    .concat()
}

/// The text of `docs/rules.md`.
pub(crate) fn reference() -> String {
    let row = |rule: &Rule| {
        let about = rule.about();
        format!(
            "| [`{rule}`](#{rule}) | {} | {} | {} |\n",
            about.severity,
            about.reads.iter().join(", "),
            about.summary
        )
    };
    let section = |rule: &Rule| {
        let about = rule.about();
        let (what, why, help) = (&about.what, &about.why, sentence(&about.help));
        format!(
            "\n## {rule}\n\n{what}\n\n{why}\n\n```\n{}```\n\n{help}\n\n```\n{}```\n",
            about.bad, about.good
        )
    };
    format!(
        "# Rules\n\n<!-- Generated from rules/checks by `prefixlint explain --markdown`. -->\n\n\
         A finding's severity follows its evidence, so it may be lower than the one listed here.\n\n\
         | Rule | Severity | Reads | Finds |\n|---|---|---|---|\n{}{}",
        Rule::VARIANTS.iter().map(row).join(""),
        Rule::VARIANTS.iter().map(section).join(""),
    )
}

fn scope(rule: Rule) -> String {
    format!(
        "Severity: {}. Found in {}.",
        rule.about().severity,
        list(&rule.about().reads)
    )
}

fn sentence(advice: &str) -> String {
    let (first, rest) = advice.split_at(advice.ceil_char_boundary(1));
    format!("{}{rest}.", first.to_uppercase())
}

fn or_unknown(value: Option<String>) -> String {
    value.unwrap_or_else(|| "unknown".to_owned())
}

pub(crate) fn models(models: &Models) -> String {
    let widths = models.all().map(|model| model.id.len());
    let width = widths.max().unwrap_or_default();
    let row = |model: &Model| {
        let (minimum, price) = (
            model.min_tokens.map(grouped),
            model.input_price.map(|price| format!("${price:.2}")),
        );
        let read = model.read_rate.map(|rate| format!("×{rate}"));
        format!(
            "{:width$} {:>8} {:>8} {:>8}\n",
            printable(&model.id),
            or_unknown(minimum),
            or_unknown(price),
            or_unknown(read)
        )
    };
    let heading = paint(
        BOLD,
        format!(
            "{:width$} {:>8} {:>8} {:>8}",
            "model", "minimum", "$/MTok", "read"
        ),
    );
    format!(
        "{heading}\n{}",
        models.all().unique_by(|model| &model.id).map(row).join("")
    )
}

pub(crate) fn model(model: &Model) -> String {
    let provider = model
        .provider
        .as_deref()
        .and_then(Provider::named)
        .unwrap_or_else(Provider::generic);
    let disputed = if model.min_tokens_disputed {
        " (the sources disagree)"
    } else {
        ""
    };
    let rate = |rate: Option<f64>| or_unknown(rate.map(|rate| format!("×{rate}")));
    let tier = model.long_prompt.map(|tier| {
        format!(
            "; ${} above {} tokens",
            tier.input_price,
            grouped(tier.above)
        )
    });
    let mut rows = vec![
        (
            "Minimum",
            or_unknown(
                model
                    .min_tokens
                    .map(|tokens| format!("{} tokens{disputed}", grouped(tokens))),
            ),
        ),
        (
            "Input",
            or_unknown(
                model
                    .input_price
                    .map(|price| format!("${price} a million tokens{}", tier.unwrap_or_default())),
            ),
        ),
        ("Read", rate(model.read_rate)),
        ("Write", rate(model.write_rate)),
    ];
    if let (Some(lifetime), Some(_)) = (&provider.long_lifetime, model.long_write_rate) {
        rows.push((
            "Long write",
            format!("{} for `{}`", rate(model.long_write_rate), lifetime.name),
        ));
    }
    if !model.tiers.is_empty() {
        let tiers = model.tiers.iter();
        let mut tiers = tiers.map(|(tier, factor)| format!("{tier} ×{factor}"));
        rows.push(("Tiers", tiers.join(", ")));
    }
    rows.push(("Caching", caching(provider)));
    let lifetimes = [&provider.lifetime, &provider.long_lifetime]
        .into_iter()
        .flatten()
        .map(|lifetime| &lifetime.name)
        .join(" or ");
    rows.push((
        "Lifetime",
        or_unknown(Some(lifetimes).filter(|names| !names.is_empty())),
    ));
    for (layer, heading) in
        Layer::ALL
            .into_iter()
            .zip(["Loses tools", "Loses system", "Loses messages"])
    {
        let settings = provider
            .invalidates
            .iter()
            .filter(|(setting, usual)| *model.invalidates.get(setting).unwrap_or(usual) == layer);
        let own = ["model, tool definitions", "system text", "earlier messages"][layer as usize]
            .to_owned();
        rows.push((
            heading,
            std::iter::once(own)
                .chain(settings.map(|(setting, _)| setting.to_string()))
                .join(", "),
        ));
    }
    if !model.features.is_empty() {
        rows.push(("Features", model.features.iter().join(", ")));
    }
    let dated = |source: &str, as_of: &str| format!("{source} ({as_of})");
    rows.push((
        "Figures from",
        model
            .source
            .as_ref()
            .map_or("your config".to_owned(), |source| {
                dated(source, model.as_of.as_deref().unwrap_or("undated"))
            }),
    ));
    rows.push(("Rules from", dated(&provider.source, &provider.as_of)));
    let rows = rows.into_iter().map(|(heading, text)| {
        format!(
            "  {} {}\n",
            paint(DIM, format!("{heading:15}")),
            printable(text)
        )
    });
    format!("{}\n{}", paint(BOLD, printable(&model.id)), rows.format(""))
}

fn caching(provider: &Provider) -> String {
    let how = match provider.caching {
        Caching::Breakpoints => "only at breakpoints",
        Caching::BreakpointsAndNewestTurn => {
            "at breakpoints, and unasked at the newest user message"
        }
        Caching::Automatic => "automatic",
    };
    let limit = provider
        .max_breakpoints
        .map(|most| format!("at most {most}"));
    let lookback = provider
        .lookback
        .map(|lookback| format!("each looks back {} positions", lookback.positions));
    let luck = provider
        .best_effort
        .then(|| "hits are best effort".to_owned());
    [Some(how.to_owned()), limit, lookback, luck]
        .into_iter()
        .flatten()
        .join("; ")
}
