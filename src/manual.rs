//! Checks that the manual mentions every flag, option and command.

use crate::header::flags::FLAGS;
use crate::{cli, toolchain};

fn page(name: &str) -> String {
    std::fs::read_to_string(format!("{}/docs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn every_flag_is_documented() {
    let others = toolchain::dialects().map(|dialect| (page("migrating.md"), dialect.flags));
    for (page, flags) in others.chain([(page("writing-tests.md"), FLAGS)]) {
        for info in flags {
            assert!(page.contains(&format!("`%{}", info.name)), "%{}", info.name);
        }
    }
}

#[test]
fn every_option_and_command_is_documented() {
    let (page, command) = (page("command-line.md"), cli::command());
    for name in command.get_subcommands().map(clap::Command::get_name) {
        assert!(page.contains(&format!("`testtool {name}")), "{name}");
    }
    let options =
        command.get_subcommands().chain([&command]).flat_map(|command| command.get_arguments());
    for name in
        options.filter(|option| !option.is_hide_set()).filter_map(|option| option.get_long())
    {
        assert!(page.contains(&format!("`--{name}")), "--{name}");
    }
}
