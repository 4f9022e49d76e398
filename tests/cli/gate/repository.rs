//! `--base` and `--staged` in repositories of every shape.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use super::{CLOCK, FIXED, NOTHING, agent, assert_refused, git};
use crate::support::{Run, Scratch};

#[track_caller]
fn assert_fails_at(run: Run, place: &str) {
    assert!(
        run.status == 1 && run.stdout.contains(&format!("[ {place}:")),
        "{run:?}"
    );
    assert!(run.stdout.contains("Found 1 error."), "{run:?}");
}

#[test]
fn staged_reads_the_index_and_base_the_work_tree() {
    let scratch = Scratch::repository_of(&[("agent.py", &agent(FIXED))]);
    scratch.write("agent.py", agent(CLOCK)).stage();
    scratch.write("agent.py", agent(FIXED));
    assert_eq!(scratch.faults(&["--staged"]), ["agent.py:8"]);
    assert_eq!(scratch.faults(&["--base", "HEAD"]), NOTHING);
    fs::remove_file(scratch.path().join("agent.py")).unwrap();
    assert_eq!(scratch.faults(&["--staged"]), ["agent.py:8"]);

    scratch
        .write("agent.py", agent(FIXED) + "# edited\n")
        .stage();
    scratch
        .write("agent.py", agent(CLOCK))
        .write("untracked.py", agent(CLOCK));
    assert_eq!(scratch.faults(&["--staged"]), NOTHING);
    assert_eq!(
        scratch.faults(&["--base", "HEAD"]),
        ["agent.py:8", "untracked.py:8"]
    );
    assert!(
        scratch
            .run(&["check", "--staged", "untracked.py"])
            .stdout
            .contains("not staged")
    );
}

#[test]
fn a_file_that_git_is_told_not_to_watch_is_read_from_git() {
    let scratch = Scratch::repository_of(&[("agent.py", &agent(FIXED))]);
    scratch.write("agent.py", agent(CLOCK)).stage();
    scratch.git(&["update-index", "--assume-unchanged", "agent.py"]);
    scratch.write("agent.py", agent(FIXED));
    assert_eq!(scratch.faults(&["--staged"]), ["agent.py:8"]);
}

#[test]
fn the_base_is_the_merge_base_not_the_tip() {
    let scratch = Scratch::repository_of(&[("old.py", &agent(CLOCK))]);
    scratch.git(&["branch", "topic"]);
    scratch.write("old.py", agent(FIXED)).commit();
    scratch.git(&["switch", "-q", "topic"]);
    assert_eq!(scratch.faults(&["--base", "main"]), NOTHING);
    scratch.write("new.py", agent(CLOCK)).commit();
    assert_eq!(scratch.faults(&["--base", "main"]), ["new.py:8"]);
}

#[test]
fn nothing_in_the_repository_is_written() {
    let scratch = Scratch::repository_of(&[("a.py", &agent(CLOCK)), ("b.py", "b = 1")]);
    scratch.write("b.py", "b = 2").git(&["stash", "-q"]);
    scratch.git(&["mv", "a.py", "c.py"]);
    scratch.write("d.py", agent(CLOCK)).stage();
    // Its entry in the index is now out of date, which `git status` would mend.
    scratch.write("b.py", "b = 1").write("d.py", "unstaged = 1");
    let state = || -> BTreeMap<PathBuf, (SystemTime, Option<Vec<u8>>)> {
        let entries = walkdir::WalkDir::new(scratch.path())
            .into_iter()
            .map(Result::unwrap);
        let state = |entry: walkdir::DirEntry| {
            let modified = entry.metadata().unwrap().modified().unwrap();
            (
                entry.path().to_owned(),
                (modified, fs::read(entry.path()).ok()),
            )
        };
        entries.map(state).collect()
    };
    let before = state();
    assert_eq!(scratch.run(&["check", "--staged"]).status, 1);
    assert_eq!(scratch.run(&["check", "--base", "HEAD"]).status, 0);
    assert!(state() == before);
}

#[test]
fn everything_in_a_first_commit_is_new() {
    let scratch = Scratch::new();
    scratch.git(&["init", "-q"]);
    assert_eq!(scratch.run(&["check", "--staged"]).status, 0);
    scratch.write("agent.py", agent(CLOCK));
    assert_eq!(scratch.new_faults(), ["agent.py:8"]);
    scratch.commit();
    assert_eq!(scratch.faults(&["--base", &"0".repeat(40)]), ["agent.py:8"]);
}

#[test]
fn a_project_with_no_model_calls_passes() {
    let scratch = Scratch::repository_of(&[("hello.py", "print(1)")]);
    scratch.write("hello.py", "print(2)").stage();
    let run = scratch.run(&["check", "--staged"]);
    assert!(
        run.status == 0 && run.stdout.contains("no model calls"),
        "{run:?}"
    );
}

#[test]
fn a_subfolder_sees_its_own_files() {
    let scratch = Scratch::repository_of(&[("app/old.py", &agent(CLOCK))]);
    scratch.write("app/old.py", agent(CLOCK) + "# edited\n");
    scratch
        .write("app/new.py", agent(CLOCK))
        .write("other/new.py", agent(CLOCK))
        .stage();
    let absolute = scratch.path().join("app");
    for sides in ["--staged", "--base=HEAD"] {
        assert_fails_at(scratch.run_in("app", &["check", sides]), "new.py");
        assert_fails_at(
            scratch.run_in("other", &["check", sides, "../app"]),
            "../app/new.py",
        );
        assert_fails_at(scratch.run(&["check", sides, "other"]), "other/new.py");
        let run = scratch.run(&["check", sides, absolute.to_str().unwrap()]);
        assert_fails_at(run, absolute.join("new.py").to_str().unwrap());
    }
}

#[test]
fn a_deleted_path_is_empty_and_a_mistyped_one_is_an_error() {
    let scratch = Scratch::repository_of(&[("agent.py", &agent(CLOCK))]);
    scratch.git(&["rm", "-q", "agent.py"]);
    for sides in ["--staged", "--base=HEAD"] {
        assert_eq!(scratch.run(&["check", sides, "agent.py"]).status, 0);
        assert_refused(scratch.run(&["check", sides, "agnet.py"]), "agnet.py");
    }
}

#[test]
fn a_linked_worktree_has_its_own_index() {
    let scratch = Scratch::repository_of(&[("app/agent.py", &agent(FIXED))]);
    scratch.git(&["worktree", "add", "-q", "linked"]);
    scratch.write("linked/app/agent.py", agent(CLOCK));
    git(&scratch.path().join("linked"), &["add", "."]);
    assert_fails_at(
        scratch.run_in("linked", &["check", "--staged"]),
        "app/agent.py",
    );
    assert_fails_at(
        scratch.run_in("linked", &["check", "--base", "main"]),
        "app/agent.py",
    );
    assert_eq!(scratch.faults(&["--staged"]), NOTHING);
    assert_eq!(scratch.faults(&["--base", "main"]), NOTHING);

    let mut as_hook = scratch.command(&["check", "--staged"]);
    as_hook.current_dir(scratch.path().join("linked/app"));
    as_hook.env("GIT_DIR", scratch.path().join(".git/worktrees/linked"));
    assert_fails_at(Run::of(&mut as_hook), "agent.py");
}

#[test]
fn code_that_git_ignores_is_the_same_on_both_sides() {
    let caller = format!(
        "from generated import stamp\n{}",
        agent(&format!("{CLOCK} + stamp()"))
    );
    let scratch = Scratch::repository_of(&[
        (".gitignore", "generated.py"),
        (
            "generated.py",
            "import uuid\ndef stamp():\n    return str(uuid.uuid4())\n",
        ),
        ("agent.py", &caller),
    ]);
    scratch.write("agent.py", caller + "# edited\n");
    assert_eq!(scratch.new_faults(), NOTHING);
}

#[cfg(unix)]
#[test]
fn as_a_hook_it_sees_what_commit_all_stages() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::repository_of(&[("agent.py", &agent(FIXED))]);
    let program = env!("CARGO_BIN_EXE_prefixlint");
    let hook = ".git/hooks/pre-commit";
    scratch.write(
        hook,
        format!("#!/bin/sh\n'{program}' check --staged >.git/report\nexit 0\n"),
    );
    fs::set_permissions(scratch.path().join(hook), PermissionsExt::from_mode(0o755)).unwrap();
    scratch
        .write("agent.py", agent(CLOCK))
        .git(&["commit", "-qam", "Change"]);
    assert!(
        scratch
            .read(".git/report")
            .contains("error[clock-in-prefix]")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn odd_file_names_are_read_on_both_sides() {
    use std::os::unix::ffi::OsStrExt;
    let names: [&[u8]; 5] = [
        b"a b\t\"c\".py",
        b"line\nbreak.py",
        b"-dash:*.py",
        "항구.py".as_bytes(),
        b"latin\xe9.py",
    ];
    let names = names.map(std::ffi::OsStr::from_bytes);
    let scratch = Scratch::repository_of(&[]);
    for name in names {
        scratch.write(name, agent(CLOCK));
    }
    assert_eq!(scratch.new_faults().len(), names.len());
    scratch.commit();
    for name in names {
        scratch.write(name, agent(CLOCK) + "# edited\n");
    }
    assert_eq!(scratch.new_faults(), NOTHING);
}

#[test]
fn a_shallow_clone_is_told_what_to_fetch() {
    let origin = Scratch::repository_of(&[("old.py", &agent(CLOCK))]);
    let first = origin.git(&["rev-parse", "HEAD"]);
    origin.git(&["switch", "-qc", "topic"]);
    origin.write("new.py", agent(CLOCK)).commit();
    let url = format!("file://{}", origin.path().display());
    for base in ["origin/main", "main", "HEAD~1", first.trim()] {
        let clone = Scratch::new();
        clone.git(&["clone", "-q", "--depth=1", &url, "."]);
        let run = clone.run(&["check", "--base", base]);
        assert_eq!(run.status, 2, "{run:?}");
        let command = run
            .stderr
            .lines()
            .find_map(|line| line.trim().strip_prefix("git "));
        let words = shlex::split(command.unwrap()).unwrap();
        clone.git(&words.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(clone.faults(&["--base", base]), ["new.py:8"], "{base}");
    }
}

#[test]
fn what_cannot_be_compared_is_refused() {
    assert_refused(
        Scratch::new().run(&["check", "--staged"]),
        "need a git repository",
    );
    let scratch = Scratch::repository_of(&[("a.py", "a = 1")]);
    let refused = |arguments: &[&str], reason| {
        assert_refused(scratch.run(&[&["check"], arguments].concat()), reason);
    };
    refused(&["--staged", "-"], "standard input");
    refused(&["--staged", ".."], "outside this git repository");
    refused(&["--base", "mian"], "unknown revision `mian`");
    refused(&["--base=--all"], "unknown revision");
    refused(&["--staged", "--fix"], "cannot be used with");

    scratch.git(&["switch", "-q", "--orphan", "apart"]);
    scratch.write("b.py", "b = 1").commit();
    refused(&["--base", "main"], "no commit in common");

    scratch.write("a.py", "a = 2").commit();
    scratch.git(&["read-tree", "-m", "HEAD~1", "HEAD", "main"]);
    refused(&["--staged"], "has a merge conflict");
}
