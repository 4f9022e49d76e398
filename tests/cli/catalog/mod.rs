//! The `catalog` commands, and `check` on catalogs and client configs.

mod check;
mod http;
mod list;
mod lock;
mod mock;
mod recorded;
mod schemas;
mod serve;
mod slim;

use serde_json::{Value, json};

use crate::support::{Run, Scratch, tag};

fn tool(name: &str) -> Value {
    described(name, &format!("Does {name}."))
}

fn described(name: &str, description: &str) -> Value {
    json!({"name": name, "description": description, "inputSchema": {"type": "object", "properties": {}}})
}

fn with_schema(name: &str, schema: Value) -> Value {
    json!({"name": name, "description": format!("Does {name}."), "inputSchema": schema})
}

/// A `tools/list` result with a plain tool for each of the space-separated names.
fn catalog(names: &str) -> Value {
    json!({"tools": names.split(' ').map(tool).collect::<Value>()})
}

fn each(items: &Value, field: &str) -> Vec<String> {
    let items = items.as_array().unwrap().iter();
    items
        .map(|item| item[field].as_str().unwrap().to_owned())
        .collect()
}

fn names(result: &Value) -> String {
    each(&result["tools"], "name").join(" ")
}

fn tags(run: &Run) -> Vec<String> {
    run.json()["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(tag)
        .collect()
}

impl Scratch {
    fn save(&self, path: &str, document: &Value) -> &Self {
        self.write(path, format!("{document:#}"))
    }

    fn load(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    /// Runs `catalog` with space-separated arguments, in which `MOCK` starts the mock server.
    fn catalog(&self, arguments: &str) -> Run {
        Run::of(&mut self.catalog_command(arguments))
    }

    fn catalog_command(&self, arguments: &str) -> assert_cmd::Command {
        let mut command = self.command(&["catalog"]);
        command.args(mock::expand(arguments));
        command.timeout(std::time::Duration::from_secs(120));
        command
    }
}
