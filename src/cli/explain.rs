//! `prefixlint explain`

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use strum::VariantArray;

use super::{ConfigArguments, Status, output};
use crate::config::unknown_name;
use crate::report::explain;
use crate::rules::Rule;

#[derive(Args)]
pub(super) struct Arguments {
    /// A rule or a model; `models` lists the models, and nothing lists the rules
    #[arg(value_name = "RULE | MODEL")]
    subject: Option<String>,

    /// Print the whole rule reference as Markdown
    #[arg(long, conflicts_with = "subject")]
    markdown: bool,

    #[command(flatten)]
    config: ConfigArguments,
}

pub(super) fn run(arguments: Arguments) -> Result<ExitCode> {
    let models = arguments.config.load()?.models;
    let text = match arguments.subject.as_deref() {
        None if arguments.markdown => explain::reference(),
        None => explain::rules(),
        Some("models") => explain::models(&models),
        Some(name) => match (name.parse::<Rule>(), models.find(name)) {
            (Ok(rule), _) => explain::rule(rule),
            (_, Some(model)) => explain::model(model),
            _ => {
                let known = Rule::VARIANTS
                    .iter()
                    .map(|rule| -> &str { rule.into() })
                    .chain(models.all().map(|model| model.id.as_str()));
                return Err(unknown_name("rule or model", name, known));
            }
        },
    };
    output::print_styled(|out| out.write_all(text.as_bytes()))?;
    Ok(Status::Clean.into())
}
