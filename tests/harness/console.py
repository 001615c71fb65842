"""The web console as a script sees it, and as a person does in Chromium."""

import base64
import http.client
import json
import os
import shutil
import ssl
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlencode

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.remote.webelement import WebElement

from harness.security import password_of

T = TypeVar("T")
WAIT_SECONDS = 60
FROM_SCRIPT = {"X-Requested-With": "test"}


def eventually(look: Callable[[], T]) -> T:
    """The first thing that it finds which is true."""
    deadline = time.monotonic() + WAIT_SECONDS
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return found


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes


class Refusal(Exception):
    def __init__(self, reply: Reply) -> None:
        super().__init__(f"{reply.status} {reply.body.decode()}")


def basic(user: str, password: str) -> dict[str, str]:
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


class Console:
    """Its API, as one of skep_with_users()'s users or as nobody. A session is opened when one is needed."""

    def __init__(self, port: int, user: str | None = None, authority: Path | None = None) -> None:
        self.port = port
        self.login = basic(user, password_of(user)) if user else {}
        self.tls = ssl.create_default_context(cafile=authority) if authority else None
        self._session: str | None = None

    def request(
        self, method: str, path: str, headers: Mapping[str, str] | None = None, body: bytes | None = None
    ) -> Reply:
        connection = (
            http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls)
            if self.tls
            else http.client.HTTPConnection("127.0.0.1", self.port)
        )
        try:
            connection.request(method, path, body, self.login | dict(headers or {}))
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def _call(self, method: str, path: str, body: bytes | None, parameters: Mapping[str, Any]) -> Reply:
        reply = self.request(method, f"/api/{path}?{urlencode(parameters)}", FROM_SCRIPT, body)
        if reply.status != 200:
            raise Refusal(reply)
        return reply

    def get(self, path: str, **parameters: Any) -> Any:
        return json.loads(self._call("GET", path, None, parameters).body)

    def post(self, path: str, body: bytes = b"", **parameters: Any) -> Any:
        return json.loads(self._call("POST", path, body, parameters).body)

    @property
    def session(self) -> str:
        self._session = self._session or self.post("session/open")["session"]
        return str(self._session)

    def look(self, path: str, **parameters: Any) -> Any:
        return self.get(path, session=self.session, **parameters)

    def start(self, sql: str) -> Any:
        return self.post("statement/run", sql.encode(), session=self.session)

    def wait(self, started: Any) -> Any:
        while (status := self.get("statement", statement=started["statement"]))["state"] == "running":
            pass
        return started | status

    def run(self, sql: str) -> Any:
        return self.wait(self.start(sql))

    def rows(self, sql: str) -> Any:
        return self.get("statement/rows", statement=self.run(sql)["statement"])["rows"]

    def csv(self, sql: str) -> Reply:
        return self._call("GET", "statement/csv", None, {"statement": self.run(sql)["statement"]})

    def find_query(self, text: str, state: str | None = None) -> Any:
        """The newest that has that text in it, in full."""

        def look() -> Any:
            queries = self.get("queries")["queries"]
            return next((q for q in queries if text in q["text"] and state in (None, q["state"])), None)

        return self.get("query", id=eventually(look)["id"])


class Browser:
    """Headless Chromium. Elements are named by CSS selectors, and are waited for."""

    def __init__(self, folder: Path, width: int = 1280, height: int = 800) -> None:
        chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
        assert chromium and driver, "chromium and chromedriver must be on the PATH"
        self.downloads = folder / "downloads"
        options = webdriver.ChromeOptions()
        options.binary_location = chromium
        flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
        flags += "disable-component-update disable-sync disable-dev-shm-usage no-proxy-server"
        for flag in [*flags.split(), f"user-data-dir={folder / 'profile'}"]:
            options.add_argument(f"--{flag}")
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")  # It does not start as root otherwise.
        options.add_experimental_option("prefs", {"download.default_directory": str(self.downloads)})
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(driver))
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.driver.quit()

    def open(self, port: int, view: str = "") -> None:
        self.driver.get(f"http://127.0.0.1:{port}/#{view}")

    def _shown(self, selector: str, text: str = "") -> list[tuple[WebElement, str]]:
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter(node => node.checkVisibility() && node.textContent.includes(arguments[1]))
            .map(node => [node, node.textContent])"""
        return list(self.driver.execute_script(script, selector, text))

    def find(self, selector: str, text: str = "") -> WebElement:
        return eventually(lambda: self._shown(selector, text))[0][0]

    def texts(self, selector: str) -> list[str]:
        return [text for _, text in eventually(lambda: self._shown(selector))]

    def shows(self, selector: str) -> bool:
        return bool(self._shown(selector))

    def click(self, selector: str, text: str = "") -> None:
        try:
            self.find(selector, text).click()
        except StaleElementReferenceException:  # The page has just refreshed that part.
            self.click(selector, text)

    def start(self, sql: str) -> None:
        """Pastes it over what the editor has, and presses Ctrl-Enter."""
        editor = self.find("#sql")
        editor.send_keys(Keys.CONTROL, "a")
        self.driver.execute_cdp_cmd("Input.insertText", {"text": sql})
        editor.send_keys(Keys.CONTROL, Keys.ENTER)

    def run(self, sql: str) -> None:
        self.start(sql)
        self.find("#run:enabled")

    def log_in(self, user: str, password: str) -> None:
        self.find("#user").clear()
        self.find("#user").send_keys(user)
        self.find("#password").send_keys(password, Keys.ENTER)

    def complaints(self) -> list[str]:
        """Exceptions and breaches of the page's policy since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] != "network"]
