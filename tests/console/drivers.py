"""Two ways to use a console: over plain HTTP, and in Chromium."""

import html
import http.client
import re
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from harness import finished, until
from test_plans import READ, backlog  # noqa: F401

WIDE, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


class Console:
    def __init__(self, cli, *arguments):
        self.process = cli.start("console", "--port", 0, *arguments)
        self.url = until(lambda: re.search(r"http://\S+\n", self.process.log.read_text()))[0].strip()

    def ask(self, path, form=None, **headers):
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if form is None else "POST", path, form and urlencode(form), named)
        response = connection.getresponse()
        answer = Answer(response.status, response.headers, response.read().decode())
        connection.close()
        return answer

    def text(self, path, **fields):
        answer = self.ask(f"{path}?{urlencode(fields)}")
        assert answer.status == 200, answer.text
        return html.unescape(answer.text)

    def post(self, path, **form):
        answer = self.ask(path, form | {"csrf": re.search(r'name="csrf" value="(.*?)"', self.text("/"))[1]})
        return self.ask(answer.headers["location"]) if answer.status == 303 else answer

    def stop(self):
        self.process.terminate()
        assert "Traceback" not in finished(self.process, 143)


class Screen:
    """A tab of Chromium. Each screen that `open` or `press` leads to must fit a phone's width as well as a wide one."""

    def __init__(self, page):
        self.page, self.heading, self.main = page, page.locator("h1"), page.locator("main")
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(error))

    def open(self, console, path="/", **fields):
        self.page.goto(f"{console.url.rstrip('/')}{path}?{urlencode(fields)}")
        self.check_fit()

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).first.click()
        self.page.wait_for_load_state()
        self.check_fit()

    def check_fit(self):
        size = self.page.viewport_size
        for each in (PHONE, WIDE):
            self.page.set_viewport_size(each)
            self.page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
        self.page.set_viewport_size(size)
