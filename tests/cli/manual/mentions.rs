//! What a page names and may not run: commands in its prose, and scripts.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::page::{Page, root};
use crate::project::{Project, output};

#[test]
fn commands_in_prose_have_real_subcommands_and_flags() {
    let project = Project::new();
    for page in Page::all() {
        for command in page.inline_code.iter().filter_map(|code| code.strip_prefix("rgpusim ")) {
            // Values may be placeholders, and what follows `--` is for another program.
            let words = command.split([' ', '[', ']', '=']).take_while(|&word| word != "--");
            let is_name = |word: &&str| word.starts_with(char::is_lowercase) && word.chars().all(char::is_alphabetic);
            let ask: Vec<&str> = words.clone().take_while(is_name).take(2).chain(["--help"]).collect();
            println!("{}: rgpusim {command}", page.path.display());
            let help = project.command(0, &ask);
            for flag in words.filter(|word| word.starts_with("--")) {
                assert!(help.split_whitespace().any(|word| word == flag), "there is no {flag}");
            }
        }
    }
}

#[test]
fn scripts_exist_and_are_sound_bash() {
    for page in Page::all() {
        let code = page.commands.iter().map(|command| &command.text).chain(&page.inline_code);
        for name in code.flat_map(|code| code.split_whitespace()).filter(|word| word.starts_with("scripts/")) {
            let script = root().join(name);
            let is_program = script.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0);
            assert!(is_program, "{}: {name} is no program", page.path.display());
            if !name.ends_with(".py") {
                output(Command::new("bash").arg("-n").arg(script), 0);
            }
        }
    }
}
