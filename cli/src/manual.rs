//! Keeps the man pages and shell completions in `share/` as the flags are. They are stored, so that a
//! build for another processor need not run the command.

use std::path::Path;

use clap::CommandFactory as _;
use clap_complete::Shell;

#[test]
fn the_manual_has_a_page_for_each_command_and_each_shell_has_completions() {
    let mut command = crate::Arguments::command().disable_help_subcommand(true);
    command.build();
    let mut files = Vec::new();
    for (shell, path) in [
        (Shell::Bash, "bash-completion/completions/tilescope"),
        (Shell::Zsh, "zsh/site-functions/_tilescope"),
        (Shell::Fish, "fish/vendor_completions.d/tilescope.fish"),
    ] {
        let mut text = Vec::new();
        clap_complete::generate(shell, &mut command.clone(), "tilescope", &mut text);
        files.push((path.to_owned(), text));
    }
    let mut commands = vec![&command];
    while let Some(each) = commands.pop() {
        commands.extend(each.get_subcommands());
        let (page, mut text) =
            (clap_mangen::Man::new(each.clone()).source("Tilescope"), Vec::new());
        page.render(&mut text).unwrap();
        files.push((format!("man/man1/{}", page.get_filename()), text));
    }
    for (path, text) in files {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("share").join(path);
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, &text).unwrap();
        }
        assert!(
            std::fs::read(&path).is_ok_and(|it| it == text),
            "run `make generated` for {path:?}"
        );
    }
}
