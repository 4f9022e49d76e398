//! What `--staged` keeps on disk.

use std::fs;
use std::path::PathBuf;

use proptest::prelude::*;

use super::*;
use crate::support::programs::seeded;
use crate::support::projects::{edited_projects, one_in_each_language};

const STAGED: [&str; 4] = ["check", "--staged", "--format", "json"];
const OPENING: &str = "def opening(guest):\n    greeting = 'You run the harbour desk.'\n    log(greeting)\n    return greeting\n";

/// The files that only an analysis writes.
fn cache_files(scratch: &Scratch) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(scratch.cache()).into_iter().flatten();
    entries
        .map(|it| it.into_path())
        .filter(|it| it.is_file() && it.extension().is_none())
        .collect()
}

/// Checks what is staged with and without the cache, and says whether the cache stood in for the analysis.
fn is_recalled(scratch: &Scratch) -> bool {
    let contents = || {
        cache_files(scratch)
            .iter()
            .map(|it| fs::read(it).unwrap())
            .collect::<Vec<_>>()
    };
    let (before, cached) = (contents(), scratch.stage().run(&STAGED));
    let uncached = scratch.run(&[&STAGED[..], &["--no-cache"]].concat());
    assert_eq!(
        (cached.status, cached.stdout),
        (uncached.status, uncached.stdout)
    );
    before == contents()
}

fn warm_repository() -> Scratch {
    let desk = format!(
        "from words import opening\n{}",
        agent("opening(question) + open('rules.md').read()")
    );
    let relay = "import anthropic\n\ndef relay(**options):\n    return anthropic.Anthropic().messages.create(**options)\n";
    let scratch = Scratch::repository_of(&[
        ("desk.py", &desk),
        ("old.py", &agent(CLOCK)),
        ("relay.py", relay),
        ("words.py", OPENING),
        ("clock.py", STAMP),
        ("rules.md", "Be brief."),
    ]);
    assert!(!is_recalled(&scratch));
    scratch
}

#[test]
fn an_edit_of_nothing_that_was_read_needs_no_analysis() {
    let scratch = warm_repository();
    let relay = scratch.read("relay.py");
    for (path, text) in [
        ("notes.md", "Not a prompt.".to_owned()),
        ("test_desk.py", agent(CLOCK)),
        (
            "tides.py",
            "def height(hour):\n    return hour % 6\n".to_owned(),
        ),
        ("clock.py", STAMP.replace("str(", "repr(")),
        ("relay.py", format!("# Passes requests on.\n\n{relay}")),
        (
            "words.py",
            OPENING.replace("log(greeting)", "log(greeting, level=2)"),
        ),
        (
            "words.py",
            OPENING.replace("log(greeting)", "log(greeting)\n    print(greeting)"),
        ),
        (
            "words.py",
            format!("{OPENING}\ndef closing():\n    return 'Bye.'\n"),
        ),
    ] {
        assert!(is_recalled(scratch.write(path, &text)), "{path}: {text}");
        scratch.commit();
    }
}

#[test]
fn renaming_a_variable_that_a_prompt_or_an_old_fault_passes_through_needs_no_analysis() {
    let scratch = warm_repository();
    assert!(is_recalled(
        scratch.write("words.py", OPENING.replace("greeting", "welcome"))
    ));
    // The fault's own expression, and so its fingerprint, has the name in it.
    let listed = |name| {
        OPENING.replace(
            "return greeting",
            &format!("{name} = ['tides', 'berths']\n    return greeting + ', '.join(set({name}))"),
        )
    };
    scratch.write("words.py", listed("items"));
    scratch.stage().commit();
    assert!(!is_recalled(&scratch));
    assert!(is_recalled(scratch.write("words.py", listed("topics"))));
}

#[test]
fn an_edit_of_anything_that_was_read_is_analysed() {
    for (path, text) in [
        ("rules.md", "Be kind.".to_owned()),
        (
            "words.py",
            OPENING.replace("return greeting", "return greeting + guest"),
        ),
        (
            "words.py",
            format!(
                "{OPENING}\ndef log(guest):\n    pass\n\ndef opening(guest):\n    return guest\n"
            ),
        ),
        ("words/__init__.py", OPENING.to_owned()),
        ("tides.py", agent(CLOCK)),
        (
            "tides.py",
            "from relay import relay\nrelay(system='Tell the tides.')\n".to_owned(),
        ),
        ("tides.py", "base_url = 'http://localhost'\n".to_owned()),
        ("clock.py", format!("{STAMP}{}", agent("stamp()"))),
        (
            "clock.py",
            format!("from desk import answer\n{STAMP}\nanswer(stamp(), [], [])\n"),
        ),
        (
            "clock.py",
            format!("{STAMP}# prefixlint: ignore[clock-in-prefix]\n"),
        ),
        (
            "prefixlint.toml",
            "[rules]\nclock-in-prefix = 'off'\n".to_owned(),
        ),
    ] {
        assert!(!is_recalled(warm_repository().write(path, &text)), "{text}");
    }
}

#[test]
fn a_new_file_of_a_go_package_is_analysed_only_if_the_others_use_it() {
    let desk = "package desk\n\ntype Desk struct{}\n\nvar greeting = \"Run the desk.\"\n\n\
        func (desk Desk) Ask(client openai.Client) {\n\
        client.Responses.New(ctx, responses.ResponseNewParams{Model: \"gpt-5\", Instructions: greeting + opening + today() + desk.Rules()})\n}\n";
    for (path, added, is_unread) in [
        (
            "berths.go",
            "import \"time\"\nfunc twice(count int) int { return 2 * count }",
            true,
        ),
        ("desk_test.go", "var opening = time.Now().String()", true),
        ("berths.go", "var opening = time.Now().String()", false),
        (
            "berths.go",
            "func today() string { return time.Now().String() }",
            false,
        ),
        (
            "berths.go",
            "func (Desk) Rules() string { return time.Now().String() }",
            false,
        ),
        (
            "berths.go",
            "func stamp() { greeting += time.Now().String() }",
            false,
        ),
        ("berths.pb.go", "var opening = time.Now().String()", true),
    ] {
        let scratch = Scratch::repository_of(&[("desk.go", desk)]);
        assert!(!is_recalled(&scratch));
        scratch.write(path, format!("package desk\n\n{added}\n"));
        assert_eq!(is_recalled(&scratch), is_unread, "{path}: {added}");
    }
}

#[test]
fn an_import_from_outside_the_repository_is_analysed_only_once_it_is_there() {
    let outside = Scratch::new();
    let name = outside.path().file_name().unwrap().to_str().unwrap();
    let desk = format!(
        "import {{ opening }} from '../{name}/words';\n\
         export const ask = (client, input) => client.responses.create({{ model: 'gpt-5', instructions: opening, input }});\n"
    );
    let scratch = Scratch::repository_of(&[("desk.ts", &desk)]);
    assert!(!is_recalled(&scratch));
    assert!(is_recalled(&scratch));
    // Any stale result would differ from the uncached one, which `is_recalled` compares it with.
    outside.write(
        "words.ts",
        "export const opening = `It is ${Date.now()}.`;\n",
    );
    is_recalled(&scratch);
    assert_eq!(scratch.blocking_rules(&[]), ["clock-in-prefix"]);
}

#[test]
fn a_lost_file_is_analysed_only_if_it_was_read() {
    for (path, is_unread) in [("clock.py", true), ("words.py", false), ("old.py", false)] {
        let scratch = warm_repository();
        fs::remove_file(scratch.path().join(path)).unwrap();
        assert_eq!(is_recalled(&scratch), is_unread, "{path}");
    }
}

#[test]
fn definitions_that_nothing_asks_for_may_come_anywhere_in_a_file_that_is_parsed_whole() {
    let desk = "export function ask(client, turns) {\n  \
        for (const turn of turns) { turn.seen = true; }\n  \
        return client.responses.create({ model: 'gpt-5', instructions: opening, input: turns });\n}\n";
    let desk = format!("let opening = 'Run the desk.';\n{desk}");
    for (added, is_unread) in [
        (
            "function sum(all) { let n = 0; for (const it of all) { n += it; } return n; }\n",
            true,
        ),
        (
            "interface Berth { length: number }\nclass Tide { height() { return 2; } }\n",
            true,
        ),
        (
            "export function stamp() { opening += Date.now(); }\n",
            false,
        ),
    ] {
        for text in [
            format!("{desk}{added}"),
            desk.replacen("export", &format!("{added}export"), 1),
        ] {
            let scratch = Scratch::repository_of(&[("desk.ts", &desk)]);
            assert!(!is_recalled(&scratch));
            assert_eq!(
                is_recalled(scratch.write("desk.ts", &text)),
                is_unread,
                "{text}"
            );
        }
    }
}

#[test]
fn generated_code_counts_only_where_it_is_read() {
    let header = "# Code generated by a tool. DO NOT EDIT.\n";
    let desk = format!("from words import opening\n{}", agent("opening(question)"));
    let words = format!("{header}{OPENING}");
    let scratch = Scratch::repository_of(&[
        ("desk.py", &desk),
        ("words.py", &words),
        ("rows.py", header),
    ]);
    assert!(!is_recalled(&scratch));
    assert!(is_recalled(
        scratch.write("rows.py", format!("{header}{}", agent(CLOCK)))
    ));
    assert!(is_recalled(
        scratch.write("words.py", format!("{words}LIMIT = 3\n"))
    ));
    assert!(!is_recalled(
        scratch.write("words.py", words.replace("harbour", "marina"))
    ));
    assert!(!is_recalled(scratch.write("rows.py", agent(CLOCK))));
}

#[test]
fn a_damaged_cache_is_rebuilt_and_holds_no_prompt() {
    let scratch = warm_repository();
    let [file] = &cache_files(&scratch)[..] else {
        panic!("one file for each project")
    };
    let whole = fs::read(file).unwrap();
    let text = String::from_utf8_lossy(&whole);
    assert!(
        text.contains("desk.py")
            && !["harbour", "pontoon", "brief"]
                .iter()
                .any(|it| text.contains(it))
    );
    let mut flipped = whole.clone();
    flipped[whole.len() - 1] ^= 1;
    for damaged in [&whole[..whole.len() / 2], &flipped, &[]] {
        fs::write(file, damaged).unwrap();
        assert!(!is_recalled(&scratch));
        assert!(is_recalled(&scratch));
    }
}

#[test]
fn a_remembered_edit_excuses_no_other_version_of_its_file() {
    let scratch = warm_repository();
    scratch.write("words.py", format!("{OPENING}LIMIT = 3\n"));
    assert!(is_recalled(&scratch));
    let edits = cache_files(&scratch)[0].with_extension("edits");
    assert!(edits.exists() && is_recalled(&scratch));
    fs::write(edits, "damaged").unwrap();
    assert!(is_recalled(&scratch));
    scratch.write("words.py", OPENING.replace("harbour", "marina"));
    assert!(!is_recalled(&scratch));
}

#[test]
fn the_cache_can_be_switched_off_and_need_not_be_writable() {
    let scratch = Scratch::repository_of(&[("desk.py", &agent(FIXED))]);
    scratch.write("desk.py", agent(CLOCK)).stage();
    assert_eq!(scratch.run(&["check", "--staged", "--no-cache"]).status, 1);
    assert!(cache_files(&scratch).is_empty());
    fs::write(scratch.cache().join("footprints"), "not a folder").unwrap();
    let run = scratch.run(&["check", "--staged"]);
    assert_eq!((run.status, &*run.stderr), (1, ""));
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn the_cache_changes_no_report((which, edits) in edited_projects()) {
        for mut project in one_in_each_language(which) {
            let scratch = Scratch::repository_of(&[]);
            project.write(&scratch);
            scratch.run(&STAGED);
            for edit in &edits {
                scratch.commit();
                project.apply(edit);
                project.write(&scratch);
                is_recalled(&scratch);
            }
        }
    }
}
