//! What `testtool coverage` records and reports.

use super::*;

#[test]
fn each_line_has_the_tests_that_reach_it() {
    let c = Calc::in_c();
    c.run(&["coverage", "--lcov=out/calc.info"]).exits(0).says("5 passed").says("%  calc.c");
    assert_eq!(c.reaching("calc.c", "if (b == 0)"), "div div0");
    assert_eq!(c.reaching("calc.c", "return NO_RESULT"), "div0");
    assert_eq!(c.reaching("calc.c", "fscanf"), ALL);
    let count = |text| c.line("calc.c", text).replace("calc.c", "\nDA");
    for (text, tests) in [("if (b == 0)", 2), ("a ^ b", 0), ("fscanf", 5)] {
        assert!(c.read("out/calc.info").contains(&format!("{},{tests}\n", count(text))), "{text}");
    }

    let pascal = Calc::in_pascal().recorded();
    assert_eq!(pascal.reaching("operations.pas", "if b = 0"), "div div0");
    assert_eq!(pascal.reaching("operations.pas", "Result * a"), "pow");
    pascal.edit("operations.pas", "interface", "\n\n{ These lines move the others. }\ninterface");
    assert_eq!(pascal.reaching("operations.pas", "Exit(NoResult)"), "div0");
}

#[test]
fn a_line_that_selects_nothing_is_an_error() {
    let calc = Calc::in_c();
    calc.run(&["--reaches=calc.c:10"]).exits(2).says("record one with `testtool coverage`");
    let calc = calc.recorded();
    let unreached = format!("--reaches={}", calc.line("calc.c", "a ^ b"));
    calc.run(&[&unreached]).exits(2).says("reached by no selected test");
    calc.run(&["--reaches=calc.c:2"]).exits(2).says("calc.c:2 has no code");
    calc.run(&["--reaches=lc.c:10"]).exits(2).says("no code from a file lc.c");
    calc.run(&["--reaches=calc.c"]).exits(2).says("expected FILE:LINE");
}

#[test]
fn a_compiler_that_cannot_be_recorded_is_refused_before_the_run() {
    let plain = Calc::new("c", "cc -o calc calc.c");
    plain.run(&["coverage"]).exits(2).says("calc has no debug information").says("`cc -g`");
    assert!(!plain.has("logs/tests.log"));
    let moved = Calc::new("c", "cc -g -fdebug-prefix-map=\"$PWD\"=/nowhere -o calc calc.c");
    moved.run(&["coverage"]).exits(2).says("sources that are not here, such as /nowhere/calc.c");

    let stale = Calc::in_c();
    stale.edit("calc.c", "a + b", "b + a");
    stale.run(&["coverage"]).exits(2).says("calc.c is newer than");
}

#[test]
fn threads_children_libraries_and_wrappers_are_followed() {
    let calc = Calc::in_c();
    calc.write(
        "compiler/driver.c",
        "#include <pthread.h>\n#include <signal.h>\n#include <stdlib.h>\n#include <sys/wait.h>\n#include <unistd.h>\n\
         int backend(int, char **);\nstatic volatile int trapped;\n\
         static void on_trap(int signal) { trapped = 1; }\n\
         static void *spin(void *nothing) {\n    return nothing;\n}\n\
         static void *work(void *args) {\n    exit(backend(3, args));\n}\n\
         int main(int count, char **args) {\n    pthread_t threads[8];\n    int status;\n\
         signal(SIGTRAP, on_trap);\n    __asm__(\"int3\");\n\
         for (int i = 0; i < 8; i++) pthread_create(threads + i, 0, spin, 0);\n\
         for (int i = 0; i < 8; i++) pthread_join(threads[i], 0);\n\
         if (fork() == 0) { pthread_create(threads, 0, work, args); pause(); }\n\
         wait(&status);\n    return status != 0 || !trapped;\n}\n",
    );
    let build = "cd compiler && cc -g -shared -fPIC -Dmain=backend -o libcalc.so calc.c && \
        cc -g -pthread -o driver driver.c -L. -lcalc '-Wl,-rpath,$ORIGIN'";
    calc.shell(build).exits(0);
    calc.script("compiler/calc", "\"${0%/*}/driver\" \"$@\"");
    calc.run(&["coverage"]).exits(0).says("in 2 files");
    assert_eq!(calc.reaching("calc.c", "return NO_RESULT"), "div0");
    assert_eq!(calc.reaching("driver.c", "return nothing"), ALL);
    // A test that had gone differently under ptrace would be unknown to the map, and would run.
    assert_eq!(calc.selected("--changed"), "");
}

#[test]
fn the_initialiser_of_a_library_is_recorded_also_under_dlopen() {
    let calc = Calc::in_c();
    let library =
        "int ready;\n__attribute__((constructor)) static void start(void)\n{\n    ready = 1;\n}\n";
    ["linked", "plugin"].iter().for_each(|name| calc.write(&format!("compiler/{name}.c"), library));
    calc.edit("calc.c", "#include <stdio.h>", "#include <dlfcn.h>\n#include <stdio.h>");
    calc.edit("calc.c", "int result = 1;", "int result = !!dlopen(\"libplugin.so\", RTLD_NOW);");
    let build = "cd compiler && for name in linked plugin; do cc -g -shared -fPIC -o lib$name.so $name.c; done && \
        cc -g -o calc calc.c -L. -Wl,--no-as-needed -llinked -ldl '-Wl,-rpath,$ORIGIN'";
    calc.shell(build).exits(0);
    let calc = calc.recorded();
    assert_eq!(calc.reaching("linked.c", "ready = 1"), ALL);
    assert_eq!(calc.reaching("plugin.c", "ready = 1"), "pow");
}

#[test]
fn compilers_in_rust_and_go_are_recorded() {
    let rust = "use std::fs;\n\nfn main() {\n    let args: Vec<_> = std::env::args().collect();\n\
        \x20   if fs::read(&args[1]).unwrap().starts_with(b\"div\") {\n        println!(\"dividing\");\n        \
        std::thread::yield_now();\n    }\n    fs::write(&args[2], \"exit 0\").unwrap();\n}\n";
    let go = "package main\n\nimport \"os\"\n\nfunc main() {\n\tsource, _ := os.ReadFile(os.Args[1])\n\
        \tif source[0] == 'd' {\n\t\tprintln(\"dividing\")\n\t}\n\tos.WriteFile(os.Args[2], []byte(\"exit 0\"), 0o755)\n}\n";
    let builds = [("calc.rs", rust, "rustc -g calc.rs"), ("calc.go", go, "go build calc.go")];
    for (file, source, build) in builds {
        let calc = Calc { project: Project::with(&TESTS).configured(CONFIG), build };
        calc.write(&format!("compiler/{file}"), source);
        calc.rebuild();
        calc.run(&["coverage"]).exits(0).says("in 1 file");
        assert_eq!(calc.reaching(file, "dividing"), "div div0");
        calc.edit(file, "dividing", "halving");
        calc.rebuild();
        assert_eq!(calc.selected("--changed"), "div div0");
    }
}

#[test]
fn a_leak_fails_its_test_although_ptrace_turns_the_check_off() {
    let calc = Calc::new("c", "cc -g -fsanitize=address -o calc calc.c");
    calc.edit(
        "calc.c",
        "return NO_RESULT;",
        "for (b = 0; b < 9; b++) strdup(\"leak\");\nreturn NO_RESULT;",
    );
    calc.shell("cd compiler && cc -g -fno-builtin -fsanitize=address -o calc calc.c").exits(0);
    calc.run(&["coverage"]).exits(1).says("4 passed, 1 failed").says("div0.calc");
    assert_eq!(calc.reaching("calc.c", "result *= a"), "pow");
}

#[test]
fn a_line_that_many_tests_reach_counts_as_reached_by_all() {
    let calc = Calc::in_c();
    let long_function =
        format!("void warm_up(void) {{\n{}}}\nint main(", "rounding *= 2;\n".repeat(4000));
    calc.edit("calc.c", "int main(", &long_function);
    calc.edit("calc.c", "    char operation[16];", "    char operation[16];\n    warm_up();");
    calc.rebuild();
    (0..70).for_each(|index| calc.test(&format!("many/{index}.calc"), "add 1 1 2"));
    calc.run(&["coverage"]).exits(0);
    assert_eq!(calc.reaching("calc.c", "return a + b").split(' ').count(), 75);
    assert_eq!(calc.reaching("calc.c", "if (b == 0)"), "div div0");
}

#[test]
fn diff_lists_the_changed_lines_that_no_test_reaches() {
    let calc = Calc::in_c();
    calc.run(&["coverage", "--diff=HEAD"])
        .exits(2)
        .says("--diff needs the compiler's git repository");
    let commit = "git init -q && git add compiler/*.[ch] && git -c user.name=a -c user.email=a@b commit -qm a";
    calc.shell(commit).exits(0);
    calc.run(&["coverage", "--diff=nosuch"]).exits(2).says("has no commit `nosuch`");
    calc.run(&["coverage", "--diff=HEAD"]).exits(0).says("0 lines with code changed");

    calc.edit("calc.c", "a + b", "b + a");
    calc.edit("calc.c", "a ^ b;", "b ^ a;\n    /* No code. */");
    calc.rebuild();
    let ran = calc.run(&["coverage", "--diff=HEAD", "-q"]).exits(0).omits("b + a");
    ran.says(&format!("compiler/{}: return b ^ a;", calc.line("calc.c", "b ^ a")))
        .says("2 lines with code changed since HEAD: 1 reached, 1 not reached");
}
