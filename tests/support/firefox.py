"""Drives an installed Firefox through Marionette, its built-in remote control.

Playwright needs a Firefox build of its own, and Debian has no geckodriver.
"""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

ENTER, TAB, ESCAPE, CONTROL = "\ue007", "\ue004", "\ue00c", "\ue009"

_PATIENCE_SECONDS = 180
_PREFERENCES = {
    # Firefox then picks a free port, and writes it into the profile.
    "marionette.port": 0,
    # The test needs only 127.0.0.1, so Firefox gets no way to reach its own services.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    # Spare processes only cost time.
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
}


class Firefox:
    """One window. Its clicks and keys are real input events, as WebDriver defines them."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.send("NewSession")
        milliseconds = 1000 * _PATIENCE_SECONDS
        self.send("SetTimeouts", script=milliseconds, implicit=milliseconds)

    def send(self, command, **parameters):
        """Run one WebDriver command, and return its result."""
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result

    def evaluate(self, function, *arguments):
        """Call a JavaScript function in the page. It cannot reach the page's own modules."""
        script = f"return ({function})(...arguments)"
        return self.send("ExecuteScript", script=script, args=arguments, sandbox=None)["value"]

    def find(self, selector):
        """Wait for an element that matches the CSS selector, and return it."""
        return self.send("FindElement", using="css selector", value=selector)["value"]

    def expect_text(self, selector, text):
        """Wait until the element's text holds `text`."""
        script = "(selector) => document.querySelector(selector)?.innerText ?? ''"
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while text not in (found := self.evaluate(script, selector)):
            assert time.monotonic() < deadline, f"{selector} says {found!r}, not {text!r}"
            time.sleep(0.05)

    def click(self, selector, hold_milliseconds):
        """Click the middle of an element."""
        move = {"origin": self.find(selector), "x": 0, "y": 0}
        press = [
            {"type": "pointerDown", "button": 0},
            {"type": "pause", "duration": hold_milliseconds},
            {"type": "pointerUp", "button": 0},
        ]
        self._perform("pointer", [{"type": "pointerMove", **move}, *press])

    def type(self, keys, *, holding=None):
        """Press each key in turn, while the key `holding` is down."""
        steps = [(motion, key) for key in keys for motion in ("keyDown", "keyUp")]
        if holding:
            steps = [("keyDown", holding), *steps, ("keyUp", holding)]
        self._perform("key", [{"type": motion, "value": key} for motion, key in steps])

    def _perform(self, device, actions):
        self.send("PerformActions", actions=[{"type": device, "id": device, "actions": actions}])

    def _receive(self):
        """Read one message, which is its length, a colon and JSON."""
        length = b""
        while (byte := self._stream.read(1)) != b":":
            assert byte, "Firefox closed the connection"
            length += byte
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(program, profile):
    """Start a headless Firefox with a new profile in the folder `profile`."""
    profile.mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            address = ("127.0.0.1", _port_of(process, profile / "MarionetteActivePort"))
            with socket.create_connection(address) as link, link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.kill()


def _port_of(process, port_file):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (port_file.exists() and port_file.read_text()):
        assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
        time.sleep(0.1)
    return int(port_file.read_text())
