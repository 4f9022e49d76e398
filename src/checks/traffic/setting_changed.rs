//! `setting-changed`

use super::broken::Broken;
use super::symptom::{Highlight, Symptom};
use crate::cache::{PromptChange, RebuildReason, Step};
use crate::prompt::Layer;
use crate::rules::{Feature, Rule, Setting};

const ONE_LEVEL: &str = "choose one level for each route, and keep it for the whole conversation";

pub(super) fn on_break(broken: Broken) -> Option<Symptom> {
    let PromptChange::Setting(setting) = *broken.change() else {
        return None;
    };
    let route = &broken.request.prompt().route;
    let default = route.model.defaults.get(&setting);
    let choices = broken
        .prompts()
        .map(|prompt| prompt.parameters.settings.get(&setting));
    let pointer = choices[1]
        .or(choices[0])
        .map_or("", |choice| &choice.pointer);
    let highlights = choices.map(|choice| {
        let value = choice
            .map(|choice| &choice.value)
            .or(default)
            .map_or("(default)", String::as_str);
        Highlight::labelled(
            choice.map_or(pointer, |choice| &choice.pointer),
            &format!("{setting}: "),
            value,
        )
    });
    let message = format!("the {setting} setting changes {}", broken.between());
    let mut symptom = broken.change_of(Rule::SettingChanged, highlights, message)?;

    let is_reasoning = matches!(setting, Setting::Effort | Setting::Thinking);
    let is_disputed = route.provider.disputed.contains(&setting);
    let may_be_default = is_reasoning && default.is_none() && choices.iter().any(Option::is_none);
    let is_confirmed = broken.request.sent.observed.is_some() && symptom.loss.is_some();
    if is_disputed {
        symptom
            .details
            .push("the sources disagree on what this change loses".to_owned());
    } else if may_be_default {
        symptom.details.push(
            "this model's default is not known, and spelling it out would be no change".to_owned(),
        );
    } else if is_reasoning && broken.layer() == Layer::Messages {
        symptom
            .details
            .push("on some models this loses the tools and the system prompt too".to_owned());
    }
    let symptom = Symptom {
        place: setting.to_string(),
        help: advice(broken, setting).map(str::to_owned),
        ..symptom
    };
    Some(
        broken.harmless_if_reused(
            symptom.note_when((is_disputed || may_be_default) && !is_confirmed),
        ),
    )
}

pub(super) fn on_request<'a>(step: &'a Step) -> Option<Symptom<'a>> {
    let rebuild = step
        .rebuild()
        .filter(|it| matches!(it.reason, RebuildReason::ThinkingChanged))?;
    let message = "the thinking level changes in the middle of a conversation";
    Some(Symptom {
        place: Setting::Thinking.to_string(),
        help: Some(ONE_LEVEL.to_owned()),
        ..Symptom::of_rebuild(Rule::SettingChanged, rebuild, Layer::Messages, message)
    })
}

fn advice(broken: Broken, setting: Setting) -> Option<&'static str> {
    Some(match setting {
        Setting::Effort if broken.can_use(Feature::EffortMessages) => {
            "choose one level for each route, or change it with an appended message, as this model allows"
        }
        Setting::Effort | Setting::Thinking => ONE_LEVEL,
        Setting::ToolChoice => {
            "keep `tool_choice` the same, and ask for the tool in the newest message"
        }
        Setting::WebSearch | Setting::WebFetch | Setting::Citations => {
            "switch it on from the first request, or leave it off"
        }
        Setting::Images => {
            "expect one rebuild of the history when the first image is added or the last removed"
        }
        _ => return None,
    })
}
