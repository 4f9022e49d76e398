//! Provider JSON, a file for each dialect. Nothing to the right of this module knows its shapes.

mod anthropic;
mod assembly;
mod chat;
mod content;
mod converse;
mod coverage;
mod detect;
mod fields;
mod gemini;
mod interactions;
mod interner;
mod openai;
pub(crate) mod pointer;
pub(crate) mod reply;
mod request;
mod responses;
mod size;

use assembly::{Assembly, ParseCache};
pub(crate) use detect::Unread;
use fields::Fields;
pub(crate) use interner::Interner;
pub(crate) use request::{
    Block, Dialect, Flaw, Kind, Marker, Parameters, Part, Request, Role, SettingValue, Stored,
    narrow,
};
pub(crate) use size::INPUT_SCHEMAS;

use crate::recording::Exchange;
use crate::rules::Setting;

const TIER_FIELDS: [&str; 5] = [
    "/speed",
    "/service_tier",
    "/serviceTier",
    "/serviceTier/type",
    "/config/service_tier",
];

/// Reads the requests of one stream, sharing the parts that they repeat.
#[derive(Default)]
pub(crate) struct Reader {
    parsed_parts: ParseCache,
}

impl Reader {
    pub(crate) fn read(&mut self, exchange: &Exchange, body: &str) -> Result<Request, Unread> {
        let url = exchange.url.as_deref().unwrap_or_default();
        let fields: Fields = match serde_json::from_str(body) {
            // Python writes `NaN`, which no provider accepts.
            Err(error) if error.is_syntax() && detect::may_reach_a_model(url) => {
                return Err(Unread::UnknownShape);
            }
            parsed => parsed.unwrap_or_default(),
        };
        let model = ["/model", "/modelId", "/agent"]
            .iter()
            .find_map(|pointer| fields.text(pointer));
        let model = model
            .or_else(|| exchange.model.clone())
            .or_else(|| detect::model_in(url))
            .unwrap_or_default();
        let dialect = detect::dialect(url, &fields, &model)?;

        let mut parameters = Parameters::new(dialect, model);
        parameters.streams = fields.at("/stream") == true || url.to_lowercase().contains("stream");
        parameters.cache_salt = fields.text("/cache_salt");
        parameters.tier = TIER_FIELDS
            .iter()
            .find_map(|pointer| fields.text(pointer)?.parse().ok());
        parameters.automatic_marker =
            content::marker(&fields.at("/cache_control"), "/cache_control".to_owned());
        let mut assembly = Assembly {
            blocks: Vec::new(),
            parameters,
            fields: &fields,
            parsed_parts: &mut self.parsed_parts,
            sort_keys: exchange.dropped.key_order,
        };
        match dialect {
            Dialect::Messages => anthropic::read(&mut assembly),
            Dialect::Converse => converse::read(&mut assembly),
            Dialect::Chat => chat::read(&mut assembly),
            Dialect::Responses => responses::read(&mut assembly),
            Dialect::Gemini => gemini::read(&mut assembly),
            Dialect::Interactions => interactions::read(&mut assembly),
        }
        let mut request = Request {
            blocks: assembly.blocks,
            parameters: assembly.parameters,
        };
        infer_settings(&mut request);
        request.parameters.is_misread = coverage::misses_most_of(&request, body);
        Ok(request)
    }
}

/// Some settings are switched on by the mere presence of a kind of block.
fn infer_settings(request: &mut Request) {
    let first = |wanted: fn(&Part) -> bool| {
        request
            .blocks
            .iter()
            .find(|block| wanted(&block.part))
            .map(Block::pointer)
    };
    let present = [
        (Setting::Images, first(|part| part.properties.has_image)),
        (
            Setting::Citations,
            first(|part| part.properties.has_citations),
        ),
    ];
    request.parameters.runs_server_tools |= first(|part| part.kind == Kind::BuiltInTool).is_some();
    for (setting, pointer) in present {
        if let Some(pointer) = pointer {
            request.parameters.set(setting, pointer, "on");
        }
    }
}
