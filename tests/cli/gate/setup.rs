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
fn each_shell_gets_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let run = Scratch::new().run(&["completions", shell]);
        assert!(
            run.status == 0 && run.stdout.contains("write-baseline"),
            "{shell}"
        );
    }
}
