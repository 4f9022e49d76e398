//! `catalog lock`, and `catalog-drift`.

use serde_json::{Value, json};

use super::mock::entry;
use super::{catalog, each, names};
use crate::support::{Scratch, assert_refused};

const LOCK: &str = "prefixlint.lock";

fn locked(tools: &str, options: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.save("harbour.json", &catalog(tools));
    assert_eq!(
        scratch
            .catalog(&format!("lock harbour.json{options}"))
            .status,
        0
    );
    scratch
}

/// What `lock --check` says of `now`, which `check` must say too.
fn drift(scratch: &Scratch, now: &Value) -> Vec<String> {
    scratch.save("harbour.json", now);
    let run = scratch.catalog("lock --check harbour.json --format json");
    let messages = each(&run.json()["findings"], "message");
    assert_eq!(run.status, i32::from(!messages.is_empty()));
    let mut sorted = [
        messages.clone(),
        each(&scratch.findings(&[]).into(), "message"),
    ];
    sorted.iter_mut().for_each(|messages| messages.sort());
    assert_eq!(sorted[0], sorted[1]);
    let what = |message: &String| message.split_once(": ").unwrap().1.to_owned();
    messages.iter().map(what).collect()
}

#[test]
fn the_format_is_fixed() {
    insta::assert_snapshot!(locked("moor", "").read(LOCK));
}

#[test]
fn each_kind_of_drift_is_named() {
    let scratch = locked("d a c b", "");
    assert!(drift(&scratch, &catalog("d a c b")).is_empty());
    assert_eq!(drift(&scratch, &catalog("d a c b e")), ["`e` was added"]);
    assert_eq!(
        drift(&scratch, &catalog("d e a c b")),
        ["`e` was inserted mid-list"]
    );
    assert_eq!(
        drift(&scratch, &catalog("d b")),
        ["`a` and `c` were removed"]
    );
    assert_eq!(drift(&scratch, &catalog("a c b d")), ["`d` moved"]);
    assert_eq!(drift(&scratch, &catalog("x")).len(), 2);
    for (field, value, what) in [
        ("description", json!("Other."), "description"),
        (
            "inputSchema",
            json!({"properties": {}, "type": "object"}),
            "input schema",
        ),
        ("outputSchema", json!({"type": "object"}), "output schema"),
    ] {
        let mut now = catalog("d a c b");
        now["tools"][2][field] = value;
        assert_eq!(
            drift(&scratch, &now),
            [format!("the {what} of `c` changed")]
        );
    }
}

#[test]
fn a_change_needs_a_bump_and_keeps_the_users_fields() {
    let scratch = locked("a b", "");
    let mut lock = scratch.load(LOCK);
    lock["tools"][1]["owner"] = json!("quay-team");
    lock["tools"][1]["rollout"] = json!("canary");
    scratch.save(LOCK, &lock);
    assert_eq!(scratch.catalog("lock harbour.json --bump").status, 0);
    assert_eq!(scratch.load(LOCK), lock, "nothing changed");

    scratch.save("harbour.json", &catalog("b c"));
    let refused = scratch.catalog("lock harbour.json");
    assert!(refused.status == 1 && refused.stderr.contains("--bump"));
    assert!(refused.stdout.contains("permission"));
    assert_eq!(scratch.load(LOCK), lock);

    assert_eq!(scratch.catalog("lock harbour.json --bump").status, 0);
    let next = scratch.load(LOCK);
    assert_eq!(
        (names(&next).as_str(), &next["catalog_version"]),
        ("b c", &json!(2))
    );
    assert_eq!(next["tools"][0], lock["tools"][1]);
}

#[test]
fn a_canonical_order_appends_and_ignores_the_servers_own() {
    let scratch = locked("m z c", " --sort");
    assert_eq!(names(&scratch.load(LOCK)), "c m z");
    assert!(drift(&scratch, &catalog("z c m")).is_empty());
    assert_eq!(
        drift(&scratch, &catalog("b z a c m")),
        ["`b` and `a` were added"]
    );
    scratch.catalog("lock harbour.json --bump");
    assert_eq!(names(&scratch.load(LOCK)), "c m z a b");
    assert_eq!(
        locked("b a", "").catalog("lock harbour.json --sort").status,
        1
    );
}

#[test]
fn the_lock_covers_only_its_own_catalog() {
    let scratch = locked("a b c", "");
    scratch.save("other/harbour.json", &catalog("x y"));
    scratch.save("last-year.json", &catalog("a b"));
    scratch.catalog("slim last-year.json --out overlay.json");
    assert!(scratch.tags(&[]).is_empty());
    assert_eq!(
        scratch.tags(&["last-year.json"]),
        ["warning[catalog-drift]"]
    );
}

#[test]
fn another_catalog_joins_the_lock_and_replaces_nothing() {
    let scratch = locked("a b", "");
    scratch.save("other/harbour.json", &catalog("x y"));
    scratch.catalog("lock other/harbour.json --bump");
    assert_eq!(names(&scratch.load(LOCK)), "a b x y");
    assert!(scratch.tags(&[]).is_empty());
}

#[test]
fn the_servers_of_a_config_are_locked_apart() {
    let scratch = Scratch::new();
    let list = |script: &str, tools| scratch.save(script, &json!({"starts": [catalog(tools)]}));
    list("berths", "a b");
    list("tides", "c");
    scratch.save(
        ".mcp.json",
        &json!({"mcpServers": {"berths": entry("berths"), "tides": entry("tides")}}),
    );
    scratch.catalog("lock --config .mcp.json");
    list("berths", "a b d");
    assert_eq!(
        scratch
            .catalog("lock --check --config .mcp.json --server tides")
            .status,
        0
    );
    scratch.catalog("lock --bump --config .mcp.json --server berths");
    assert_eq!(names(&scratch.load(LOCK)), "a b d c");

    scratch.save(
        ".mcp.json",
        &json!({"mcpServers": {"berths": entry("berths")}}),
    );
    let report = scratch
        .catalog("lock --check --config .mcp.json --format json")
        .json();
    assert_eq!(
        each(&report["findings"], "message"),
        ["`tides` differs from catalog version 2: `c` was removed"]
    );
    assert_eq!(report["findings"][0]["path"], LOCK);
}

#[test]
fn a_missing_damaged_or_newer_lock_is_no_pass() {
    let scratch = Scratch::new();
    scratch.save("harbour.json", &catalog("a"));
    assert_refused(
        scratch.catalog("lock --check harbour.json"),
        "there is no prefixlint.lock",
    );
    for (content, reason) in [
        ("<<<<<<< HEAD", "not valid JSON"),
        (r#"{"version": 2}"#, "upgrade prefixlint"),
    ] {
        scratch.write(LOCK, content);
        assert_refused(scratch.catalog("lock --bump harbour.json"), reason);
        assert_refused(scratch.run(&["check"]), reason);
        assert_eq!(scratch.read(LOCK), content);
    }
}

#[test]
fn a_diff_fails_on_the_drift_that_it_brings() {
    let scratch = locked("a b", "");
    scratch.git(&["init", "-q"]);
    scratch.commit();
    let new_tags = || {
        let staged = scratch.stage().tags(&["--staged"]);
        assert_eq!(staged, scratch.tags(&["--base", "HEAD"]));
        staged
    };

    scratch.save("harbour.json", &catalog("b a"));
    assert_eq!(new_tags(), ["warning[catalog-drift]"]);
    scratch.commit();
    scratch.write("harbour.json", catalog("b a").to_string());
    assert_eq!(new_tags(), [""; 0], "the drift is old");

    scratch.save("harbour.json", &catalog("b a c"));
    scratch.catalog("lock harbour.json --bump");
    assert_eq!(new_tags(), ["note[prefix-edited]"]);
}
