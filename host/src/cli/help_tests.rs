//! What `--help` promises, for every command.

use clap::{Command, CommandFactory, Parser};

use super::command::Cli;

/// Each command with the words that name it, such as `planbox plugin list`.
fn all_commands() -> Vec<(String, Command)> {
    fn walk(name: String, command: &Command) -> Vec<(String, Command)> {
        let below = command.get_subcommands().filter(|it| !it.is_hide_set());
        let below = below.flat_map(|it| walk(format!("{name} {}", it.get_name()), it));
        below.chain([(name.clone(), command.clone())]).collect()
    }
    walk("planbox".to_owned(), &Cli::command())
}

/// The words of the `planbox` command in a line of shell.
fn planbox_words(line: &str) -> Vec<String> {
    let words = shlex::split(line).unwrap_or_else(|| panic!("not a line of shell: {line}"));
    (words.into_iter().skip_while(|word| word != "planbox"))
        .take_while(|word| !["|", ">", ">>", "<", "&&"].contains(&word.as_str()))
        .collect()
}

#[test]
fn every_help_has_an_example_that_its_command_accepts() {
    let commands = all_commands();
    assert!(commands.iter().any(|(name, _)| name == "planbox plugin list"));
    for (name, mut command) in commands {
        let help = command.render_long_help().to_string();
        let (_, examples) =
            help.split_once("\nExample").unwrap_or_else(|| panic!("`{name}` has no example"));
        let examples: Vec<_> = examples.lines().filter(|line| line.contains(&name)).collect();
        assert!(!examples.is_empty(), "no example of `{name}` uses it");
        for example in examples {
            if let Err(error) = Cli::try_parse_from(planbox_words(example)) {
                panic!("`{name}` refuses its own example:\n{example}\n{error}");
            }
        }
    }
}

#[test]
fn every_command_and_argument_is_explained() {
    for (name, command) in all_commands() {
        assert!(command.get_about().is_some(), "`{name}` does not say what it does");
        for argument in command.get_arguments() {
            assert!(argument.get_help().is_some(), "`{name}`: {} has no help", argument.get_id());
        }
    }
}
