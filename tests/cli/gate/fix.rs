//! `--fix`

use std::fs;

use super::{CLOCK, NOTHING, agent, assert_refused};
use crate::support::{Scratch, fixture, utf16};

const UNORDERED: &str = r#"", ".join(os.listdir("skills"))"#;
const ORDERED: &str = r#"", ".join(sorted(os.listdir("skills")))"#;

fn fixed(content: impl AsRef<[u8]>) -> Vec<u8> {
    let scratch = Scratch::new();
    scratch.write("agent.py", content).run(&["check", "--fix"]);
    fs::read(scratch.path().join("agent.py")).unwrap()
}

#[test]
fn safe_fixes_are_made_once() {
    let scratch = Scratch::new();
    scratch.write(
        "agent.py",
        agent(&format!("json.dumps(facts) + {UNORDERED} + ''.join(names)")),
    );
    let run = scratch.run(&["check", "--fix"]);
    assert!(
        run.status == 0 && run.stdout.contains("Fixed 3 findings."),
        "{run:?}"
    );
    let wanted = agent(&format!(
        "json.dumps(facts, sort_keys=True) + {ORDERED} + ''.join(sorted(names))"
    ));
    assert_eq!(scratch.read("agent.py"), wanted);
    assert_eq!(scratch.faults(&[]), NOTHING);

    assert!(!scratch.run(&["check", "--fix"]).stdout.contains("Fixed"));
    assert_eq!(scratch.read("agent.py"), wanted);
}

#[test]
fn a_missing_breakpoint_is_fixed_though_a_recording_shows_it_too() {
    let demo = Scratch::copy_of(&fixture("demo"));
    // With markers elsewhere in the project, the fix would only be offered.
    demo.write("harbour_desk/desk.py", "");
    demo.run(&["check", "--fix"]);
    assert!(
        demo.read("harbour_desk/agent.py")
            .contains("cache_control=")
    );
}

#[test]
fn a_fix_that_could_raise_is_only_offered() {
    let code = agent("json.dumps(facts)").replace("dict[str, str]", "dict[int | str, str]");
    let scratch = Scratch::new();
    let run = scratch.write("agent.py", &code).run(&["check", "--fix"]);
    assert!(
        run.status == 1 && run.stdout.contains("sort_keys=True"),
        "{run:?}"
    );
    assert_eq!(scratch.read("agent.py"), code);
}

#[test]
fn an_iterator_that_is_used_as_one_is_left_alone() {
    let system = agent("glob.iglob('*.md'); first = next(system); system = ', '.join(system)");
    let code = format!("import glob\n{system}");
    assert_eq!(
        Scratch::new().write("agent.py", &code).blocking_rules(&[]),
        ["unordered-in-prefix"]
    );
    assert_eq!(fixed(&code), code.as_bytes());
}

#[test]
fn prompt_text_and_waived_findings_are_left_alone() {
    let waived = format!("{UNORDERED}  # prefixlint: ignore[unordered-in-prefix] one file");
    for code in [agent(CLOCK), agent(&waived)] {
        assert_eq!(fixed(&code), code.as_bytes());
    }
}

#[test]
fn line_ends_and_encodings_are_kept() {
    let savers: [fn(String) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{}", text.trim_end()).into(),
        |text| utf16(&text, u16::to_le_bytes),
        |text| utf16(&text, u16::to_be_bytes),
    ];
    for save in savers {
        let file = |system| save(format!("# 항구 ⚓\n{}", agent(system)));
        assert!(fixed(file(UNORDERED)) == file(ORDERED));
    }
}

#[test]
fn a_file_that_would_be_damaged_is_refused() {
    let latin = [b"# caf\xe9\n", agent(UNORDERED).as_bytes()].concat();
    let scratch = Scratch::new();
    assert_refused(
        scratch.write("agent.py", &latin).run(&["check", "--fix"]),
        "not valid UTF-8",
    );
    assert_eq!(fs::read(scratch.path().join("agent.py")).unwrap(), latin);
}

#[cfg(unix)]
#[test]
fn permissions_and_links_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let scratch = Scratch::new();
    let (file, link) = (
        scratch.path().join("agent.py"),
        scratch.path().join("link.py"),
    );
    scratch.write("agent.py", agent(UNORDERED));
    fs::set_permissions(&file, PermissionsExt::from_mode(0o750)).unwrap();
    symlink("agent.py", &link).unwrap();
    scratch.run(&["check", "--fix", "link.py"]);
    assert_eq!(scratch.read("agent.py"), agent(ORDERED));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert!(link.is_symlink());
    assert_eq!(scratch.path().read_dir().unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn the_owner_and_hard_links_are_kept() {
    use std::os::unix::fs::{MetadataExt, chown};
    for is_linked in [false, true] {
        let scratch = Scratch::new();
        let file = scratch.path().join("agent.py");
        scratch.write("agent.py", agent(UNORDERED));
        // Only root can give a file away; for anyone else the owner stays their own.
        chown(&file, Some(4711), Some(4712)).ok();
        if is_linked {
            fs::hard_link(&file, scratch.path().join("agent.txt")).unwrap();
        }
        let identity = || file.metadata().map(|it| (it.uid(), it.gid(), it.nlink()));
        let before = identity().unwrap();
        scratch.run(&["check", "--fix"]);
        assert_eq!(scratch.read("agent.py"), agent(ORDERED));
        assert_eq!(identity().unwrap(), before);
    }
}
