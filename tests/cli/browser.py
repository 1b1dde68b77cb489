"""Drives headless Chromium over its DevTools pipe."""
import base64
import json
import os
import select
import subprocess

from support import need, scratch

FLAGS = ("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
         "--disable-component-update --disable-sync --disable-dev-shm-usage --remote-debugging-pipe").split()
TROUBLE = "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded", "Page.javascriptDialogOpening"
TIMEOUT = 120


class Browser:
    def __init__(self, width=1280, height=800):
        need("chromium")
        folder = scratch()
        # Chromium reads commands from descriptor 3 and answers on 4. It will not start as root with its sandbox.
        words = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", "chromium", *FLAGS,
                 f"--user-data-dir={folder}", *(["--no-sandbox"] if os.geteuid() == 0 else []), "about:blank"]
        self.log = folder / "stderr"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, bufsize=0)
        self.unread, self.events, self.session, self.calls = b"", [], {}, 0
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.resize(width, height)

    def close(self):
        """Chromium exits when its pipe closes."""
        self.process.communicate(timeout=TIMEOUT)

    def receive(self):
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.process.stdout], [], [], TIMEOUT)
            more = self.process.stdout.read(1 << 20) if ready else b""
            assert more, f"Chromium does not answer\n{self.log.read_text()}"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.calls += 1
        command = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in message, message
        return message["result"]

    def load(self, method, **params):
        seen = len(self.events)
        self.call(method, **params)
        while not any(event["method"] == "Page.loadEventFired" for event in self.events[seen:]):
            self.receive()

    def open(self, path, fragment=""):
        """Loads the page afresh, also when only the fragment differs from the present address."""
        if fragment:
            self.load("Page.navigate", url="about:blank")
        self.events.clear()
        self.load("Page.navigate", url=path.as_uri() + fragment)

    def go(self, steps):
        """Moves through the history of one page, as the Back and Forward buttons do."""
        self.evaluate(f"new Promise(done => {{ addEventListener('popstate', () => done()); history.go({steps}); }})")

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def wait_for_layout(self):
        self.evaluate("(async () => { for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame); })()")

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def text(self, selector):
        [text] = self.each(selector)
        return text

    def click(self, selector, across=0.5, down=None):
        """A real click, at a share of the element's width and by default half way down it."""
        [box] = self.each(selector, "(e.scrollIntoView({block: 'nearest'}), e.getBoundingClientRect().toJSON())")
        place = {"x": box["x"] + across * box["width"], "y": box["y"] + (box["height"] / 2 if down is None else down)}
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def hover(self, selector):
        [box] = self.each(selector, "e.getBoundingClientRect().toJSON()")
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=box["x"] + 5, y=box["y"] + 5)

    def use_colour_scheme(self, scheme):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.wait_for_layout()

    def type(self, selector, text):
        self.each(selector, "(e.focus(), e.select())")
        self.call("Input.insertText", text=text)

    def press(self, *keys):
        """Real presses of keys, named as in KeyboardEvent.key."""
        for key in keys:
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=text,
                      windowsVirtualKeyCode={"Backspace": 8, "Tab": 9, "Enter": 13}.get(key, 0))
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def troubles(self):
        """Everything in the console since the page was opened, and any dialog."""
        self.evaluate("new Promise(requestAnimationFrame)")
        return [event for event in self.events if event["method"] in TROUBLE]

    def requests(self):
        urls = [event["params"]["request"]["url"] for event in self.events
                if event["method"] == "Network.requestWillBeSent"]
        return [url for url in urls if not url.startswith("data:")]
