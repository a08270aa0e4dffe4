use std::path::Path;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::config::DialectName;
use crate::model::{
    CheckKind, Condition, ExpectedExit, Goal, Language, Level, Severity, SourceKind, Spec, Target,
    Timeout,
};
use crate::toolchain::{self, fpc, go, mettle};

fn source<'a>(language: &'a Language, vocabulary: &'a Vocabulary, rule: &str) -> Source<'a> {
    Source {
        rule_flags: read_rule(rule).unwrap(),
        ..Source::new(Path::new("suite/t.x"), language, Path::new("suite"), vocabulary)
    }
}

fn read_as(language: fn() -> Language, rule: &str, bytes: &[u8]) -> ParsedTest {
    let other_flags =
        toolchain::dialects().map(|dialect| (dialect.name.to_string(), dialect.flags)).collect();
    read(bytes, &source(&language(), &Vocabulary { other_flags, ..Vocabulary::default() }, rule))
}

fn pascal(source: &str) -> ParsedTest {
    read_as(fpc::language::language, "", source.as_bytes())
}

fn dotest(text: &str) -> ParsedTest {
    let dialect = toolchain::dialect(Some(DialectName::Dotest), Path::new("suite")).unwrap();
    dialect.read(text.as_bytes(), &source(&fpc::language::language(), &Vocabulary::default(), ""))
}

fn options(spec: &Spec, os: &str) -> Vec<String> {
    let target = Target { os: os.into(), ..Target::default() };
    spec.options_for(&target).map(|option| option.to_string_lossy().into()).collect()
}

#[test]
fn flags_stand_among_prose_in_any_letter_case() {
    let header =
        r#"{ a 5" disk, 100% "no %FAIL here" %norun %Opt="-O3 -Fu..\lib" %t2 %d http://a/%C3%A9 }"#;
    let parsed = pascal(&format!("\u{FEFF}// licence\r\n{header} begin end."));
    assert_eq!(parsed.problems, []);
    let spec = parsed.spec.unwrap();
    assert!(matches!(spec.goal, Goal::Build));
    assert_eq!(options(&spec, "linux"), ["-O3", r"-Fu..\lib"]);
    assert_eq!(spec.tags(), r"(%NORUN) (%OPT=-O3 -Fu..\lib)");
}

#[test]
fn each_fault_is_found_with_its_line_and_hint() {
    use Level::{Error, Warning};
    let cases = [
        ("{ %TIMEOUT=abc }", Error, 1, "like %TIMEOUT=10"),
        ("{ %TIMEOUT=-1 }", Error, 1, "unusable"),
        ("{\n%CHECKBIN_LACKS= }", Error, 2, "needs a value"),
        ("{ %CHECKBIN_HAS=, }", Error, 1, "unusable"),
        ("{ %OPT=\"-O3 }", Error, 1, "unclosed quote"),
        ("{ %FAIL=no }", Error, 1, "takes no value"),
        ("{ %NORUN %STDOUT_HAS=x }", Error, 1, "has no effect"),
        ("{ %CHECKASM }", Error, 1, "no CHECK lines"),
        ("{ %NORUN }\n// CHECK: x", Error, 2, "add %CHECKASM"),
        ("// CHECK-COUNT-0: x", Error, 1, "never be checked"),
        ("// CHECK-LABEL: [[R:x]]", Error, 1, "cannot have variables"),
        ("// CHECK: [[#N:]]", Error, 1, "not supported"),
        ("// CHECK-NEXT: x", Error, 1, "follows no CHECK"),
        ("// CHECK: {{(}}", Error, 1, "correct the regex"),
        ("begin //~ EROR x", Error, 1, "unknown annotation"),
        ("begin //~^ ERROR x", Error, 1, "points at no line"),
        ("{ %CHECKBIN_LACK=x }", Error, 1, "did you mean %CHECKBIN_LACKS?"),
        ("{ %fial }", Error, 1, "did you mean %FAIL?"),
        ("{ %SHOULDFAIL }", Error, 1, "ignore_flags"),
        ("{ %exitcode=3 }", Error, 1, "unknown flag %exitcode"),
        ("{ %INTERACTIVE }", Error, 1, "--dialect=dotest"),
        ("{ %FAIL, surely }", Error, 1, "put spaces around it"),
        ("{ Test:%FAIL }", Error, 1, "put spaces around it"),
        ("{ %OPT=-O2,%FAIL }", Error, 1, "put a space before it"),
        ("{ % FAIL }", Error, 1, "write %FAIL"),
        ("{ %OPT=-O3 -Cr }", Error, 1, "write %OPT=\"-O3 -Cr\""),
        ("{ %OPT=-Fu lib -Cr }", Error, 1, "`-Cr` is not part"),
        ("{ %CHECKBIN_LACKS=a, b }", Error, 1, "write %CHECKBIN_LACKS=a,b"),
        ("{ %CHECKBIN_LACKS=a b }", Error, 1, "write %CHECKBIN_LACKS=a,b"),
        ("{ %CPU=i386 x86_64 }", Error, 1, "with commas"),
        ("{ %STDOUT_HAS=\"a\" \"b\" }", Error, 1, "%STDOUT_HAS again"),
        ("program p;\n{ %FAIL }", Error, 2, "not read here"),
        ("program p;\n{ a test\n  %FAIL\n of x }", Error, 3, "not read here"),
        ("program p; // expects %RESULT=3 here", Error, 1, "not read here"),
        ("{$mode objfpc %FAIL}", Error, 1, "not read here"),
        ("// CHECK-NOT: a %RESULT=3", Error, 1, "not read here"),
        ("// %EXPECT=\"https://a.org\"", Error, 1, "unknown flag %EXPECT"),
        ("// %CHECKBIN_LACKS=\"a\" \"b\"", Error, 1, "%CHECKBIN_LACKS again"),
        ("// %OPT=-O2\n//   -Cr", Error, 1, "`-Cr` is not part"),
        ("// %STDOUT_HAS=\"a\"\n//   \"b\"", Error, 1, "%STDOUT_HAS again"),
        ("// %STDOUT_LACKS='b'", Error, 1, "double quotes"),
        ("begin //~ unused variable", Error, 1, "checks nothing"),
        ("begin\n//~^ \"undeclared\"", Error, 2, "checks nothing"),
        ("begin //~ EROR[E1] x", Error, 1, "checks nothing"),
        ("begin //^ ERROR x", Error, 1, "checks nothing"),
        ("// CHECKNEXT x", Error, 1, "checks nothing"),
        ("{ %RESULT=1 %RESULT=2 }", Error, 1, "given twice"),
        (r#"{ %ERROR="no \"x\"" }"#, Error, 1, r"no \ before"),
        ("{ %STDOUT_HAS=all passed }", Error, 1, "write %STDOUT_HAS=\"all passed\""),
        ("{ %CHECKBIN_LACKS=\"a, b\" }", Error, 1, "space after a comma"),
        ("{ %FAIL }\n// ~ ERROR x", Error, 2, "checks nothing"),
        ("begin //~v ERROR x", Error, 1, "checks nothing"),
        ("begin //~ ERR x", Error, 1, "unknown annotation"),
        ("begin { CHECK: x }", Error, 1, "checks nothing"),
        ("// CHECK-NOT x", Error, 1, "checks nothing"),
        ("// CHECK x", Error, 1, "checks nothing"),
        ("// CHECKNOT: x", Error, 1, "checks nothing"),
        ("// CHEKC: x", Error, 1, "checks nothing"),
        ("// X64-NEXT: x", Error, 1, "checks nothing"),
        ("begin // prints // CHECK: x", Error, 1, "checks nothing"),
        ("// CHECK: mov [[REG]]", Error, 1, "no earlier check defines"),
        ("begin\n# CHECK: x", Error, 2, "line_comment"),
        ("it`s\n// CHECK: x\nit`s", Error, 2, "backquote on line 1"),
        ("{ %CPU=x86-64 }", Error, 1, "did you mean x86_64?"),
        ("{ %TARGET=linux %SKIPTARGET=os2,Linux }", Error, 1, "everywhere"),
        ("{ %VERSION=3.2.2 %MAXVERSION=3.2 }", Error, 1, "everywhere"),
        ("{ %FAIL %CHECKBIN_HAS=x }", Error, 1, "has no effect"),
        ("{ %FAIL %NORUN }", Warning, 1, "has no effect"),
    ];
    for (source, level, line, hint) in cases {
        let parsed = pascal(source);
        let [problem] = parsed.problems.as_slice() else { panic!("{source}: {parsed:?}") };
        assert_eq!((problem.level, problem.line), (level, line), "{source}");
        assert!(problem.message.contains(hint), "{source}: {}", problem.message);
        assert_eq!(parsed.spec.is_none(), level == Error, "{source}");
    }
}

#[test]
fn annotations_point_at_lines_and_imply_a_rejection() {
    let source =
        "begin\n x; //~ ERROR one\n//~| warning: two\n//~^^^ NOTE\n'//~ ERROR no'\n//~ old := 1;";
    let spec = pascal(source).spec.unwrap();
    assert!(matches!(spec.goal, Goal::Reject) && spec.all_errors_annotated);
    let found: Vec<_> = spec
        .diagnostics
        .iter()
        .map(|d| (d.severity.unwrap(), d.place.line().unwrap(), &*d.text))
        .collect();
    assert_eq!(
        found,
        [(Severity::Error, 2, "one"), (Severity::Warning, 2, "two"), (Severity::Note, 1, "")]
    );
}

#[test]
fn flags_are_read_from_every_comment_before_the_code() {
    let sources =
        ["{$mode objfpc} { %FAIL }", "(* %FAIL *)", "// %FAIL", "{ Licence } { Refused. %FAIL }"];
    for source in sources {
        assert!(matches!(pascal(source).spec.unwrap().goal, Goal::Reject), "{source}");
    }
}

#[test]
fn prose_stays_prose() {
    let sources = [
        "{ %CPU=x86_64 needs inline assembly }",
        "{ %OPT=-O2 folds a - b }",
        "{ %XFAIL=wrong sum }",
        "// ~Error() runs once",
        "{$I %DATE%} {$I %FILE%}",
        "// Check: that the sum is right, see CHECKS.md",
        "begin // pairs with the %FAIL test\n// %RAX holds it",
        "begin x := '# CHECK: no'; //~ old := 1;",
    ];
    sources.iter().for_each(|source| assert_eq!(pascal(source).problems, [], "{source}"));
}

#[test]
fn an_unclosed_quote_hides_no_annotation() {
    let spec = pascal("{$ifdef no} it`s, it's {$endif} // CHECK: a\n// CHECK: b").spec.unwrap();
    assert_eq!(spec.run().unwrap().checks.len(), 2);
}

#[test]
fn a_go_expectation_that_would_not_be_read_is_an_error() {
    let read = |tail: &str| {
        let source = format!("package main\nfunc main() {{}}\n\n{tail}");
        read_as(go::language::language, "", source.as_bytes()).spec
    };
    for tail in [
        "// Error: x",
        "// Eror:\n// x",
        "// Outptu:\n// 1",
        "// output:\n// 1",
        "// Output:\n// 1\n\n// TODO",
        "// See\n// Output:\n// 1",
    ] {
        assert!(read(tail).is_none(), "{tail}");
    }
    assert!(read("// error: handled below\nvar x int\n\n// Output:\n// Error: 1").is_some());
}

#[test]
fn a_text_keeps_the_quotes_inside_it() {
    let spec = pascal(r#"{ %ERROR="not found "x"" }"#).spec.unwrap();
    assert_eq!(spec.diagnostics[0].text, r#"not found "x""#);
}

#[test]
fn what_would_go_unchecked_is_neither_a_helper_nor_a_pass() {
    let unclosed = read_as(mettle::language::language, "", b"/* oops\nfn main() {}");
    assert_eq!(unclosed.kind, SourceKind::Program);
    for flag in ["%FAIL", "%RESULT=3", "%STDOUT_HAS=x"] {
        let source = format!("// {flag}\npackage main\nfunc main() {{}}\n// Error:\n// boom");
        assert!(read_as(go::language::language, "", source.as_bytes()).spec.is_none());
    }
}

#[test]
fn check_patterns_are_literal_outside_braces() {
    let spec = pascal("// CHECK: a.b  {{[0-9]{2}}} (c)\n// CHECK-NOT: x").spec.unwrap();
    let [first, second] = spec.run().unwrap().checks.as_slice() else { panic!() };
    let matches =
        |text: &[u8]| first.pattern.find(text, &mut Default::default()).unwrap().is_some();
    assert!(matches(b"> a.b 42 (c)") && !matches(b"axb 42 (c)"));
    assert_eq!(second.kind, CheckKind::Not);
}

#[test]
fn other_languages_keep_flags_in_their_leading_comments() {
    let source = b"/* /* nested */ %RESULT=3 */\n// %TIMEOUT=2\n@test fn a() {} fn main() {}";
    let parsed = read_as(mettle::language::language, "", source);
    assert_eq!((parsed.kind, parsed.problems.len()), (SourceKind::Program, 0));
    assert_eq!(parsed.subtests, ["a"]);
    let spec = parsed.spec.unwrap();
    assert_eq!(spec.run().unwrap().expected_exit, ExpectedExit::Code(3));
    assert_eq!(spec.timeout, Some(Timeout(Some(Duration::from_secs(2)))));
}

#[test]
fn a_files_own_flags_win_over_rules() {
    let with_rule = |source: &str| {
        let rule = "%FAIL %OPT=-a %TIMEOUT=1";
        read_as(fpc::language::language, rule, source.as_bytes()).spec.unwrap().tags()
    };
    assert_eq!(with_rule(""), "(%FAIL) (%OPT=-a) (%TIMEOUT=1)");
    assert_eq!(with_rule("{ %RESULT=2 %OPT=-b }"), "(%OPT=-a) (%OPT=-b) (%TIMEOUT=1) (%RESULT=2)");
    assert!(read_rule("FAIL").is_err() && read_rule("%TIMEOUT=x").is_err());
}

#[test]
fn dotest_headers_have_one_flag_a_line() {
    let source = "\u{FEFF}{ %fail% }\n\n{ prose }\n{%OPT = -O2 win32,Linux%-Cg }\n\
        { %skiptarget=$nounicode, OS2 }\nprogram p;\n{ %norun }";
    let spec = dotest(source).spec.unwrap();
    assert!(matches!(spec.goal, Goal::AnyFailure));
    assert_eq!(options(&spec, "linux"), ["-O2", "-Cg"]);
    assert_eq!(options(&spec, "darwin"), ["-O2"]);
    assert_eq!(spec.conditions, [Condition::NotOs(vec!["msdos".into(), "os2".into()])]);
    assert!(dotest("{ %NOSUCH }").spec.is_none());
}

#[test]
fn options_keep_quoted_words_whole() {
    let spec = pascal(r#"{ %OPT="-DV='1 + 1' -O2" %OPT=-DC="'x'" %OPT=-FuO'Brien }"#).spec.unwrap();
    assert_eq!(options(&spec, "linux"), ["-DV=1 + 1", "-O2", "-DC='x'", "-FuO'Brien"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_header_means_the_same_however_it_is_laid_out(
        words in Just(vec!["%NORUN", "%OPT=\"-O2 -Cr\"", "%TIMEOUT=7", "%CPU=arm,avr", "prose", "50%"]).prop_shuffle(),
        gap in "[ \t]{1,3}|\r\n|\n\n",
        before in "(\u{FEFF})?[ \r\n]{0,3}",
        lower in any::<bool>(),
    ) {
        let header = words.join(&gap);
        let header = if lower { header.replace("%NORUN", "%norun").replace("%CPU", "%cpu") } else { header };
        let parsed = pascal(&format!("{before}{{{header}}}\nbegin end."));
        prop_assert_eq!(parsed.problems, []);
        prop_assert_eq!(parsed.spec.unwrap().tags(), "(%NORUN) (%OPT=-O2 -Cr) (%TIMEOUT=7) (%CPU=arm,avr)");
    }

    #[test]
    fn any_text_gives_a_spec_or_an_error_on_a_real_line(
        source in r#"(\{|\}|\(\*|\*\)|//|/\*|\*/|%|%OPT|%FAIL|%ENV|=|"|'|`|~|\^| ERROR|CHECK:|\{\{|\}\}|\$|\n| |é|func|package ){0,24}"#,
    ) {
        let kinds = [fpc::language::language, mettle::language::language, go::language::language];
        let parsed_tests = kinds.map(|kind| read_as(kind, "", source.as_bytes()));
        for parsed in parsed_tests.into_iter().chain([dotest(&source)]) {
            let has_error = parsed.problems.iter().any(|f| f.level == Level::Error);
            prop_assert_eq!(parsed.spec.is_none(), has_error);
            let lines = 1..=source.split('\n').count() as u32;
            prop_assert!(parsed.problems.iter().all(|problem| lines.contains(&problem.line)));
        }
    }
}
