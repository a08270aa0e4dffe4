//! The HTML report, in headless Chromium.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

/// Speaks the DevTools protocol over a pipe, so that no port is opened.
struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Value,
    calls: u64,
    profile: tempfile::TempDir,
}

impl Browser {
    fn start() -> Browser {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", "exec chromium \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>&1", "sh"]);
        command.args([
            "--headless",
            "--remote-debugging-pipe",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ]);
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        // Chromium's sandbox does not start for root.
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Browser { process, replies, session: Value::Null, calls: 0, profile };
        let target =
            browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].clone();
        browser.session = browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))["sessionId"].clone();
        browser.call(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": false}),
        );
        browser
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut request = json!({"id": self.calls, "method": method, "params": params});
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let mut reply = Vec::new();
            assert!(self.replies.read_until(0, &mut reply).unwrap() > 0, "Chromium has ended");
            let reply: Value = serde_json::from_slice(&reply[..reply.len() - 1]).unwrap();
            if reply["id"] == self.calls {
                return reply["result"].clone();
            }
        }
    }

    fn eval(&mut self, script: &str) -> Value {
        self.call("Runtime.evaluate", json!({"expression": script, "returnByValue": true}))["result"]["value"].clone()
    }

    fn text(&mut self, selector: &str) -> String {
        self.eval(&format!("document.querySelector('{selector}')?.innerText"))
            .as_str()
            .unwrap_or_default()
            .into()
    }

    #[track_caller]
    fn shows(&mut self, selector: &str, text: &str) {
        wait_until(&format!("{selector} shows `{text}`"), || self.text(selector).contains(text));
    }

    fn open(&mut self, project: &Project, name: &str) {
        self.call(
            "Page.navigate",
            json!({"url": format!("file://{}/{name}", project.root.display())}),
        );
    }

    fn press_enter_on(&mut self, selector: &str) {
        assert_eq!(self.eval(&format!("(it => (it.focus(), it === document.activeElement))(document.querySelector('{selector}'))")), true);
        self.call(
            "Input.dispatchKeyEvent",
            json!({"type": "keyDown", "key": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"}),
        );
    }

    fn search(&mut self, text: &str) {
        self.eval("document.querySelector('#search').select()");
        self.call("Input.insertText", json!({"text": text}));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium ends when its pipe is closed. Only then can its profile be removed.
        drop(self.process.stdin.take());
        _ = self.process.wait();
        _ = std::fs::remove_dir_all(self.profile.path());
    }
}

#[test]
fn a_user_gets_from_the_headline_to_one_failure_and_runs_it_again() {
    let project = Project::with(&[
        ("a/ok.pp", "begin WriteLn('hello there') end."),
        ("ba/skip.pp", "{ %SKIP=later }"),
        ("ba/x.pp", "begin x end."),
        ("ba/yy.pp", "begin yy end."),
    ]);
    project.test("z/long.pp", format!("begin{}  Halt(7)\nend.", "\n".repeat(900)));
    project.run(&["--html=page.html"]).exits(1);
    let mut browser = Browser::start();
    browser.open(&project, "page.html");
    browser.shows("h1.bad", "Failed: 3 new failures");
    browser.shows("#causes li", "compile: Identifier not found … in ba (2)");
    browser.shows("#directories tbody td", "ba");
    browser.shows("#skips", "later");
    assert_eq!(browser.eval("document.querySelector('#causes li').getBoundingClientRect().bottom < 640 && document.documentElement.scrollWidth <= 360"), true);

    browser.press_enter_on("#causes li:last-child a");
    browser.shows("#count", "1 of 5 tests");
    browser.shows(".marked", "901    Halt(7)");
    browser.shows("#rows", "Source, lines 603 to 902 of 902");
    let rerun = browser.text(".rerun");
    project.shell(&format!("cd / && {rerun}")).exits(1);
    assert_eq!(project.verdicts(), ["z/long.pp FAIL run"]);

    browser.eval("history.back()");
    browser.shows("#count", "5 of 5 tests");
    browser.press_enter_on("#directories tbody tr:last-child a");
    browser.shows("#count", "1 of 5 tests in a.");
    browser.press_enter_on("#count a");
    browser.shows("#count", "5 of 5 tests");
    browser.search("THERE hello");
    browser.shows("#rows summary", "a/ok.pp");
    browser.search(&format!("{}/testfiles/ba/yy.pp:1", project.root.display()));
    browser.shows("#rows summary", "ba/yy.pp");
    browser.eval("document.querySelector('#count').remove(); location.reload()");
    browser.shows("#count", "1 of 5 tests");

    project.run(&["--html=partial.html", "--norun", "--shard=1/1", "--filter=ok"]).exits(0);
    browser.open(&project, "partial.html");
    browser.shows("h1.good", "Passed");
    browser.shows("#caveats", "shard 1/1. With --norun");

    project.run(&["--log-dir=old"]).exits(1);
    project.test("ba/x.pp", PASSES);
    project.run(&["merge", "old/results.json", "--html=saved.html"]).exits(1);
    browser.open(&project, "saved.html#test=ba/x.pp");
    browser.shows("details[open]", "changed since this run");
    project.run(&["compare", "old/results.json", "fpc", "--html=compare.html"]).exits(0);
    browser.open(&project, "compare.html#test=ba/x.pp");
    browser.shows("details[open]", "Old: FAIL compile");
    browser.shows("details[open]", "New: PASS run");
}
