//! A headless Chromium, driven by the DevTools protocol over a pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{PATIENCE, wait_until};

const FLAGS: [&str; 10] = [
    "--headless",
    "--remote-debugging-pipe",
    "--window-size=1400,900",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Browser {
    child: Child,
    messages: Receiver<Value>,
    last_id: u64,
    session: Option<Value>,
    events: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    /// Returns when `file` has loaded.
    pub fn open(file: &Path) -> Self {
        Self::visit(&format!("file://{}", file.display()))
    }

    pub fn visit(url: &str) -> Self {
        let mut browser = Self::start();
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Network", "Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Page.navigate", json!({ "url": url }));
        browser.wait_for("location.protocol !== 'about:' && document.readyState === 'complete'");
        browser
    }

    fn start() -> Self {
        let profile = TempDir::new().unwrap();
        let mut command = Command::new("/bin/sh");
        // Chromium reads descriptor 3 and writes 4.
        command.args(["-c", r#"exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null"#, "sh"]);
        command.args(FLAGS).arg(format!("--user-data-dir={}", profile.path().display()));
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        command.env_clear().env("HOME", profile.path());
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();

        let (sender, messages) = mpsc::channel();
        let replies = BufReader::new(child.stdout.take().unwrap()).split(0).map_while(Result::ok);
        thread::spawn(move || {
            replies.for_each(|reply| _ = sender.send(serde_json::from_slice(&reply).unwrap()));
        });
        Self { child, messages, last_id: 0, session: None, events: Vec::new(), _profile: profile }
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({ "id": self.last_id, "method": method, "params": params });
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        // If it is gone, there will be no reply either.
        _ = self.child.stdin.as_ref().unwrap().write_all(format!("{request}\0").as_bytes());
        loop {
            let mut message = (self.messages.recv_timeout(PATIENCE))
                .expect("`chromium` did not answer; install it");
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    /// The value of a JavaScript expression.
    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let params = json!({ "expression": expression, "returnByValue": true });
        let mut reply = self.call("Runtime.evaluate", params);
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply}");
        reply["result"]["value"].take()
    }

    #[track_caller]
    pub fn wait_for(&mut self, condition: &str) -> &mut Self {
        wait_until(condition, || self.evaluate(condition) == true);
        self
    }

    /// Waits for the side panel to be about `title`.
    #[track_caller]
    pub fn wait_for_panel(&mut self, title: &str) -> &mut Self {
        self.wait_for(&format!(
            "document.querySelector('aside h2')?.innerText === {}",
            json!(title)
        ))
    }

    /// Waits until an element that `selector` finds shows `part`.
    #[track_caller]
    pub fn sees(&mut self, selector: &str, part: &str) -> &mut Self {
        wait_until(&format!("{selector} shows {part:?}"), || self.text(selector).contains(part));
        self
    }

    /// As if the part after `#` were typed.
    pub fn go_to(&mut self, fragment: &str) -> &mut Self {
        self.navigate(&format!("location.hash = {}", json!(fragment)))
    }

    pub fn go_back(&mut self) -> &mut Self {
        self.navigate("history.back()")
    }

    fn navigate(&mut self, script: &str) -> &mut Self {
        self.evaluate("window.moved = false; addEventListener('hashchange', () => moved = true)");
        self.evaluate(script);
        self.wait_for("moved")
    }

    pub fn type_text(&mut self, text: &str) -> &mut Self {
        self.call("Input.insertText", json!({ "text": text }));
        self
    }

    pub fn resize(&mut self, width: u32, height: u32) -> &mut Self {
        let metrics =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.evaluate("window.resized = false; addEventListener('resize', () => resized = true)");
        self.call("Emulation.setDeviceMetricsOverride", metrics);
        self.wait_for("resized")
    }

    /// What a reader sees in each element that `selector` finds.
    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(self.evaluate(&format!("{all}.map(it => it.innerText)"))).unwrap()
    }

    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).join("\n")
    }

    /// Clicks the first element that `selector` finds, with the mouse.
    #[track_caller]
    pub fn click(&mut self, selector: &str) -> &mut Self {
        let target = format!("document.querySelector({})", json!(selector));
        self.wait_for(&format!("{target}?.matches(':not(:disabled)') === true"));
        self.evaluate(&format!("{target}.scrollIntoView({{block: 'nearest', inline: 'nearest'}})"));
        let area = self.evaluate(&format!("{target}.getBoundingClientRect().toJSON()"));
        let middle =
            |a: &str, b: &str| area[a].as_f64().unwrap().midpoint(area[b].as_f64().unwrap());
        let (x, y) = (middle("left", "right"), middle("top", "bottom"));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
        self
    }

    /// Presses keys such as `Tab` and `ArrowLeft`.
    pub fn press(&mut self, keys: &[&str]) -> &mut Self {
        for &key in keys {
            let (code, text) = match key {
                "Tab" => (9, ""),
                "Enter" => (13, "\r"),
                _ => (0, ""),
            };
            for kind in ["keyDown", "keyUp"] {
                let event = json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text });
                self.call("Input.dispatchKeyEvent", event);
            }
        }
        self
    }

    /// Asserts that the page has asked for nothing but itself, and has logged no error.
    #[track_caller]
    pub fn assert_undisturbed(&mut self) {
        self.assert_no_exception();
        let of = |method| self.events.iter().filter(move |event| event["method"] == method);
        let requests = of("Network.requestWillBeSent").map(|it| &it["params"]["request"]["url"]);
        let requests: Vec<_> = requests.filter(|&url| url != "data:,").collect();
        assert_eq!(requests.len(), 1, "{requests:?}");
        let errors: Vec<_> = of("Log.entryAdded").collect();
        assert!(errors.is_empty(), "{errors:#?}");
    }

    #[track_caller]
    pub fn assert_no_exception(&mut self) {
        // Its reply comes after every earlier event.
        self.evaluate("0");
        let thrown = Vec::from_iter(
            self.events.iter().filter(|it| it["method"] == "Runtime.exceptionThrown"),
        );
        assert!(thrown.is_empty(), "{thrown:#?}");
    }
}

impl Drop for Browser {
    /// Chromium ends, with its helpers, when its pipe is closed.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        _ = self.child.wait();
    }
}
