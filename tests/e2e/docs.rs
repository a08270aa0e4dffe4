//! The manual names everything that there is.

use testtool::header::flags::FLAGS;
use testtool::model::Dialect;

use crate::support::repository;

fn page(name: &str) -> String {
    std::fs::read_to_string(repository("docs").join(name)).unwrap()
}

#[test]
fn every_flag_is_documented() {
    let (writing, moving) = (page("writing-tests.md"), page("moving.md"));
    for info in FLAGS {
        let page = if info.is_in(Dialect::Testtool) { &writing } else { &moving };
        assert!(page.contains(&format!("`%{}", info.name)), "%{}", info.name);
    }
}

#[test]
fn every_option_and_command_is_documented() {
    let (page, command) = (page("command-line.md"), testtool::cli::command());
    for subcommand in command.get_subcommands() {
        assert!(
            page.contains(&format!("`testtool {}", subcommand.get_name())),
            "{}",
            subcommand.get_name()
        );
    }
    let options =
        command.get_subcommands().chain([&command]).flat_map(|command| command.get_arguments());
    for name in
        options.filter(|option| !option.is_hide_set()).filter_map(|option| option.get_long())
    {
        assert!(page.contains(&format!("`--{name}")), "--{name}");
    }
}
