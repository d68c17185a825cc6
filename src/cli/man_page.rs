//! Writes the man page: one page that holds every command.

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::args::Cli;

/// Each section has a heading, and terms with their meanings.
const SECTIONS: [(&str, &[(&str, &str)]); 3] = [
    (
        "ENVIRONMENT",
        &[
            (
                "REDRAFT_HOME",
                "One folder for the configuration and all data.",
            ),
            ("REDRAFT_LOG", "How much is logged, from off to trace."),
        ],
    ),
    (
        "FILES",
        &[
            (
                "config.toml",
                "Your settings. redraft doctor says where this file is.",
            ),
            (
                ".redraft/config.toml",
                "A project's settings, which count once you trust them.",
            ),
            (
                "share/doc/redraft",
                "The full manual, below the prefix of an installed release.",
            ),
        ],
    ),
    (
        "EXIT STATUS",
        &[
            ("0", "Success."),
            ("1", "The turn or the command failed."),
            ("2", "The command line or the configuration is wrong."),
            ("3", "A --check has not passed."),
            ("130", "The turn was interrupted."),
        ],
    ),
];

pub fn write(output: &mut dyn Write) -> io::Result<()> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let man = Man::new(command.clone());
    man.render_title(output)?;
    man.render_name_section(output)?;
    man.render_synopsis_section(output)?;
    man.render_options_section(output)?;

    // clap's own list of commands refers to a page for each, and there are no such pages.
    let mut page = Roff::new();
    page.control("SH", ["COMMANDS"]);
    add_commands(&mut command, &mut page);
    for (heading, terms) in SECTIONS {
        page.control("SH", [heading]);
        for (term, meaning) in terms {
            page.control("TP", []);
            page.text([bold(*term)]);
            page.text([roman(*meaning)]);
        }
    }
    page.to_writer(output)
}

fn add_commands(parent: &mut Command, page: &mut Roff) {
    for command in parent.get_subcommands_mut() {
        page.control("SS", [command.get_bin_name().unwrap_or_default()]);
        // The help is laid out already, so its lines are not filled.
        page.control("nf", []);
        for line in command.render_long_help().to_string().lines() {
            page.text([roman(line)]);
        }
        page.control("fi", []);
        add_commands(command, page);
    }
}
