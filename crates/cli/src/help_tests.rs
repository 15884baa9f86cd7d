//! Every command's help is complete, and its examples are valid.

use clap::{Command, CommandFactory, Parser};

use crate::Cli;

fn build_root_command() -> Command {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    root
}

/// Collects the leaf subcommands, each with its invocation prefix.
fn collect_leaf_commands(command: &Command, invocation: &str) -> Vec<(String, Command)> {
    let invocation = format!("{invocation}{} ", command.get_name());
    match command.has_subcommands() {
        true => command
            .get_subcommands()
            .flat_map(|subcommand| collect_leaf_commands(subcommand, &invocation))
            .collect(),
        false => vec![(invocation, command.clone())],
    }
}

/// Splits a shell line into words, up to a pipe, a redirection or a comment.
fn split_shell_words(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    for (index, part) in line.split(['\'', '"']).enumerate() {
        words.extend(if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
    }
    words.into_iter().take_while(|word| !["|", ">", "#", "&&"].contains(word)).map(String::from).collect()
}

#[test]
fn every_command_has_an_example_that_parses() {
    for (invocation, command) in collect_leaf_commands(&build_root_command(), "") {
        let help = command.get_after_help().map_or_default(ToString::to_string).replace("\\\n", " ");
        let examples: Vec<Vec<String>> =
            help.lines().filter(|line| line.trim().starts_with("gambol ")).map(split_shell_words).collect();
        assert!(
            examples.iter().any(|words| (words.join(" ") + " ").starts_with(&invocation)),
            "{invocation}has no example"
        );
        for example in examples {
            Cli::try_parse_from(&example).unwrap_or_else(|error| panic!("{}\n{error}", example.join(" ")));
        }
    }
}

#[test]
fn every_command_and_argument_has_help_text() {
    Cli::command().debug_assert();
    for (invocation, command) in collect_leaf_commands(&build_root_command(), "") {
        assert!(command.get_about().is_some(), "{invocation}");
        command
            .get_arguments()
            .for_each(|arg| assert!(arg.get_help().is_some(), "{invocation}{}", arg.get_id()));
    }
}
