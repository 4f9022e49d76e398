//! Config, baselines, folders and changes on disk.

use super::*;

fn saved(editor: &mut Editor) {
    editor.notify("workspace/didChangeWatchedFiles", json!({"changes": []}));
}

fn complaint(editor: &mut Editor) -> String {
    let shown = editor.until(|message| message["method"] == "window/showMessage");
    shown["params"]["message"].as_str().unwrap().to_owned()
}

#[test]
fn files_that_come_change_and_go_are_noticed() {
    let scratch = project(&clock());
    let mut editor = Editor::on(scratch.path());
    editor.expect("helper.py", &CLOCK_RULE);

    std::fs::remove_file(scratch.path().join("desk.py")).unwrap();
    saved(&mut editor);
    editor.expect("helper.py", &NOTHING);
    scratch.write("other.py", DESK);
    saved(&mut editor);
    editor.expect("helper.py", &CLOCK_RULE);
    // This one the editor does not report.
    scratch.write("helper.py", CALM);
    editor.expect("helper.py", &NOTHING);
}

#[test]
fn a_template_counts_as_saved_and_as_typed() {
    let scratch = project(CALM);
    let mut editor = Editor::on(scratch.path());
    assert_eq!(codes(&editor.open("desk.py", DESK)), NOTHING);
    let rules = scratch.read("rules.md");
    scratch.write("rules.md", "Be brief.");
    saved(&mut editor);
    editor.expect("desk.py", &["below-minimum"]);
    editor.open("rules.md", &rules);
    assert_eq!(codes(&editor.diagnostics("desk.py")), NOTHING);
}

#[test]
fn a_checkout_of_many_files_is_followed() {
    let scratch = project(CALM);
    let write_all =
        |text: &str| (0..80).for_each(|it| _ = scratch.write(format!("m{it}.py"), text));
    write_all("");
    let mut editor = Editor::on(scratch.path());
    editor.open("desk.py", DESK);
    scratch.write("helper.py", clock());
    write_all("a = 1");
    saved(&mut editor);
    editor.expect("helper.py", &CLOCK_RULE);
    scratch.write("helper.py", CALM);
    saved(&mut editor);
    editor.expect("helper.py", &NOTHING);
}

#[test]
fn config_is_followed_and_a_slip_in_it_changes_nothing() {
    let scratch = project(&clock());
    scratch.write("prefixlint.toml", "[rules]\nclock-in-prefix = 'note'");
    let mut editor = Editor::on(scratch.path());
    assert_eq!(editor.open("helper.py", &clock())[0]["severity"], 3);

    scratch.write("prefixlint.toml", "[rules]\nclock-in-prefx = 'off'");
    saved(&mut editor);
    let shown = complaint(&mut editor);
    assert!(
        shown.contains("clock-in-prefx") && shown.contains("last config"),
        "{shown}"
    );
    assert_eq!(
        editor.edit("helper.py", &(clock() + "\n"))[0]["severity"],
        3
    );

    scratch.write("prefixlint.toml", "exclude = ['desk.py']");
    saved(&mut editor);
    editor.expect("helper.py", &NOTHING);
    let complaints = editor
        .received
        .iter()
        .filter(|it| it["method"] == "window/showMessage");
    assert_eq!(complaints.count(), 1);
}

#[test]
fn a_baseline_is_used_once_it_is_written() {
    let scratch = project(&clock());
    scratch.write("prefixlint.toml", "baseline = 'known.json'");
    let mut editor = Editor::on(scratch.path());
    assert!(complaint(&mut editor).contains("there is no baseline"));
    editor.expect("helper.py", &CLOCK_RULE);
    scratch.run(&["check", "--write-baseline", "known.json"]);
    saved(&mut editor);
    editor.expect("helper.py", &NOTHING);
    let another = helper("f'🚢 It is {datetime.now()}, {datetime.utcnow()}.'");
    let found = editor.open("helper.py", &another);
    assert_eq!(underlined(&another, &found[0]), "datetime.utcnow()");
}

#[test]
fn a_flag_can_set_the_config_aside() {
    let scratch = project(&clock());
    scratch.write("prefixlint.toml", "[rules]\nclock-in-prefix = 'off'");
    let mut editor = Editor::start(scratch.path(), &["--isolated"])
        .initialize(json!({"rootUri": uri(scratch.path())}));
    editor.expect("helper.py", &CLOCK_RULE);
}

#[test]
fn with_no_folder_an_open_file_is_followed_into_its_imports() {
    let scratch = project(&clock());
    let mut editor = Editor::start(scratch.path(), &[]).initialize(json!({"rootUri": null}));
    editor.open("desk.py", DESK);
    assert_eq!(codes(&editor.diagnostics("helper.py")), CLOCK_RULE);
    assert_eq!(codes(&editor.open("helper.py", CALM)), NOTHING);
}

#[test]
fn tests_and_installed_packages_stay_unchecked_though_open() {
    let scratch = project(CALM);
    let faulty = clock() + &DESK.replace("from helper import opening", "");
    let mut editor = Editor::on(scratch.path());
    assert_eq!(codes(&editor.open("app/one.py", &faulty)), CLOCK_RULE);
    for path in ["tests/one.py", ".venv/one.py"] {
        assert_eq!(codes(&editor.open(path, &faulty)), NOTHING);
    }
}

#[test]
fn a_folder_that_is_gone_stops_no_other_and_is_checked_when_it_is_back() {
    let scratch = project(&clock());
    let gone = Scratch::new();
    std::fs::remove_dir(gone.path()).unwrap();
    let folders = [gone.path(), scratch.path()];
    let folders = folders.map(|folder| json!({"uri": uri(folder), "name": ""}));
    let mut editor =
        Editor::start(scratch.path(), &[]).initialize(json!({"workspaceFolders": folders}));
    assert!(complaint(&mut editor).contains("did not check"));
    editor.expect("helper.py", &CLOCK_RULE);

    gone.write("helper.py", clock()).write("desk.py", DESK);
    editor.expect(gone.path().join("helper.py").to_str().unwrap(), &CLOCK_RULE);
}

#[cfg(unix)]
#[test]
fn a_folder_behind_a_link_keeps_the_editors_paths() {
    let (scratch, elsewhere) = (project(CALM), Scratch::new());
    let link = elsewhere.path().join("a naïve #1 100%");
    std::os::unix::fs::symlink(scratch.path(), &link).unwrap();
    let mut editor = Editor::on(&link);
    let found = editor.open("helper.py", &clock());
    assert_eq!(
        found[0]["relatedInformation"][0]["location"]["uri"],
        editor.uri("desk.py")
    );
}
