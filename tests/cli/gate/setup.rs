//! `init` and `completions`

use crate::support::Scratch;

#[test]
fn the_starter_config_is_valid_as_written_and_with_every_line_switched_on() {
    let scratch = Scratch::new();
    let printed = scratch.run(&["init"]).stdout;
    assert!(printed.contains("id: prefixlint-staged") && printed.contains("fetch-depth: 0"));
    assert_eq!(scratch.run(&["check"]).status, 0);

    let starter = scratch.read("prefixlint.toml");
    scratch.write("prefixlint.toml", starter.replace("\n# ", "\n"));
    scratch.run(&["check", "--write-baseline", "prefixlint-baseline.json"]);
    let run = scratch.run(&["check"]);
    assert_eq!(run.status, 0, "{run:?}");
}

#[test]
fn init_neither_overwrites_nor_shadows_a_config() {
    for (name, config) in [
        ("prefixlint.toml", "# mine"),
        ("pyproject.toml", "[tool.prefixlint]"),
    ] {
        let scratch = Scratch::new();
        let run = scratch.write(name, config).run(&["init"]);
        assert!(
            run.status == 0 && run.stdout.contains("nothing was written"),
            "{run:?}"
        );
        assert_eq!(scratch.read(name), config);
        assert_eq!(scratch.path().read_dir().unwrap().count(), 1);
    }
}

#[test]
fn the_skill_goes_where_agents_look_and_replaces_nothing() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&["init", "--skill"]).status, 0);
    let skill = scratch.read(".agents/skills/prefixlint/SKILL.md");
    assert!(skill.starts_with("---\nname: prefixlint\ndescription: "));

    scratch.write("own/prefixlint/SKILL.md", "mine");
    let run = scratch.run(&["init", "--skill", "own"]);
    assert!(run.stdout.contains("nothing was written"), "{run:?}");
    assert_eq!(scratch.read("own/prefixlint/SKILL.md"), "mine");
    assert!(!scratch.path().join("prefixlint.toml").exists());
}

#[test]
fn each_shell_gets_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let run = Scratch::new().run(&["completions", shell]);
        assert!(
            run.status == 0 && run.stdout.contains("write-baseline"),
            "{shell}"
        );
    }
}
