//! Headless Chromium, driven over its DevTools pipe.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use tempfile::TempDir;

const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    last_id: u64,
    is_loaded: bool,
    _profile: TempDir,
}

impl Browser {
    pub fn start() -> Browser {
        let profile = tempfile::tempdir().unwrap();
        // The pipe is descriptors 3 and 4. Chromium's sandbox does not start as root, as in CI.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "-"])
            .args(["--headless", "--remote-debugging-pipe", "--no-sandbox"])
            .args(["--disable-gpu", "--disable-background-networking"])
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, messages) = mpsc::channel();
        let texts = BufReader::new(process.stdout.take().unwrap()).split(0);
        std::thread::spawn(move || {
            let mut texts = texts.map_while(Result::ok);
            texts.try_for_each(|text| sender.send(serde_json::from_slice(&text).unwrap()))
        });
        let mut browser = Browser {
            process,
            messages,
            session: None,
            last_id: 0,
            is_loaded: false,
            _profile: profile,
        };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let tab = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", tab)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        let screen = json!({"width": 1280, "height": 720, "deviceScaleFactor": 1, "mobile": false});
        browser.call("Emulation.setDeviceMetricsOverride", screen);
        browser
    }

    pub fn open(&mut self, page: &Path) {
        self.is_loaded = false;
        let url = format!("file://{}", page.display());
        self.call("Page.navigate", json!({"url": url}));
        while !self.is_loaded {
            self.receive();
        }
    }

    /// The value of an expression, once the page has drawn its answer to earlier input. A frame's
    /// callback comes before that frame is drawn, while `content-visibility` still hides new text.
    pub fn value(&mut self, expression: &str) -> Value {
        let frame = "new Promise(requestAnimationFrame)";
        let expression = format!("{frame}.then(() => {frame}).then(() => ({expression}))");
        let question =
            json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut answer = self.call("Runtime.evaluate", question);
        assert!(
            answer["exceptionDetails"].is_null(),
            "{expression}: {answer}"
        );
        answer["result"]["value"].take()
    }

    /// The text of each element that a selector matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(self.value(&format!("{all}.map(it => it.textContent)"))).unwrap()
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).concat()
    }

    /// The middle of the first match, if it is in sight and nothing covers it.
    pub fn place(&mut self, selector: &str) -> Option<[f64; 2]> {
        let place = "it => {
            const { x, y, width, height } = it.getBoundingClientRect();
            const middle = [x + width / 2, y + height / 2];
            return it.contains(document.elementFromPoint(...middle)) ? middle : null;
        }";
        let place = format!("({place})(document.querySelector({}))", json!(selector));
        serde_json::from_value(self.value(&place)).unwrap()
    }

    /// Whether there is a match, and every line of each one's text is in sight.
    pub fn shows_whole(&mut self, selector: &str) -> bool {
        let is_whole = "it => {
            const range = document.createRange();
            range.selectNodeContents(it);
            const isOwn = (x, y) => it.contains(document.elementFromPoint(x, y));
            const lines = [...range.getClientRects()].filter(line => line.width > 4);
            return lines.length > 0 && lines.every(({ left, right, top, bottom }) =>
                isOwn(left + 2, (top + bottom) / 2) && isOwn(right - 2, (top + bottom) / 2));
        }";
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        self.value(&format!("{all}.length > 0 && {all}.every({is_whole})")) == true
    }

    pub fn has_focus(&mut self, selector: &str) -> bool {
        self.value(&format!(
            "document.activeElement.matches({})",
            json!(selector)
        )) == true
    }

    pub fn hover(&mut self, selector: &str) {
        self.mouse(selector, &["mouseMoved"]);
    }

    pub fn click(&mut self, selector: &str) {
        self.mouse(selector, &["mousePressed", "mouseReleased"]);
    }

    fn mouse(&mut self, selector: &str, kinds: &[&str]) {
        let [x, y] = (self.place(selector)).unwrap_or_else(|| panic!("{selector} is out of sight"));
        for &kind in kinds {
            let button = if kind == "mouseMoved" { "none" } else { "left" };
            let event = json!({"type": kind, "x": x, "y": y, "button": button, "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn press(&mut self, key: &str) {
        for kind in ["keyDown", "keyUp"] {
            self.call("Input.dispatchKeyEvent", json!({"type": kind, "key": key}));
        }
    }

    pub fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    /// An exception, a dialog or a complaint, as of a request that was blocked, fails the test.
    fn receive(&mut self) -> Value {
        let message = (self.messages.recv_timeout(TIMEOUT)).expect("Chromium answers");
        match message["method"].as_str().unwrap_or_default() {
            "Page.loadEventFired" => self.is_loaded = true,
            "Log.entryAdded" if message["params"]["entry"]["level"] == "verbose" => {}
            "Runtime.exceptionThrown" | "Page.javascriptDialogOpening" | "Log.entryAdded" => {
                panic!("{message:#}")
            }
            _ => {}
        }
        message
    }
}

impl Drop for Browser {
    /// Chromium ends, with all its processes, when its pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        _ = self.process.wait();
    }
}
