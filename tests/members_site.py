"""A site with a form to sign in with, whose sessions a test can end."""

import itertools
from urllib.parse import parse_qsl

from mockweb import ok, redirect, reply

PASSWORD = "hunter2 #&ü"
LOGIN = {"login_user": "ann", "login_password": PASSWORD}
FORM = """<title>Sign in</title><form action=/search><input name=q></form>
<form method=post action="{action}"><input type=hidden name=token value={token}><input name=who>
<input type=password name=secret><button name=go value=1>Sign in</button></form>"""
SCRIPTED_FORM = """<div id=app></div><script>setTimeout(() => {{
app.innerHTML = "<input id=who><input id=secret type=password><button id=go>Sign in</button>";
go.onclick = async () => {{
  const body = new URLSearchParams({{who: who.value, secret: secret.value, token: "{token}", go: 1}});
  if ((await fetch("{action}", {{method: "POST", body}})).url.endsWith("/")) location = "/";
}}}})</script>"""
REFUSALS = {
    "redirect": lambda site, request: redirect(f"/login?next={request.target}"),
    "gate": lambda site, request: redirect("/gate"),
    "form": lambda site, request: site.form(request),
    "401": lambda site, request: reply("401 Unauthorized"),
    "teaser": lambda site, request: ok("<title>For visitors</title><a href=/login>Sign in</a>"),
    "words": lambda site, request: ok("<p>Members only"),
}


class Members:
    """Its pages are / and /1 to /N. `ends_after` holds the counts of pages served at which all sessions end."""

    def __init__(self, serve, refusal="redirect", pages=8, menu="", form=FORM, **options):
        self.sessions, self.tries, self.served, self.ends_after = {"given"}, [], 0, set()
        self.password, self.action, self.menu, self.routes = PASSWORD, "/login", menu, {}
        self._refusal, self._pages, self._form, self._numbers = REFUSALS[refusal], pages, form, itertools.count()
        self.site = serve({"/robots.txt": reply("404 No"), "/sitemap*": reply("404 No"), "/*": self._answer}, **options)
        self.url = self.site.url
        self.login = LOGIN | {"login_url": self.url + "/login"}

    def form(self, _):
        token = next(self._numbers)
        return ok(self._form.format(action=self.action, token=token), "text/html", f"Set-Cookie: token={token}; Path=/")

    def _answer(self, request):
        cookies = dict(each.strip().partition("=")[::2] for each in (request.header("cookie") or "").split(";"))
        path = request.target.partition("?")[0]
        if path in self.routes:
            return self.routes[path]
        if request.method == "POST":
            return self._sign_in(request, cookies)
        if path in ("/login", "/gate"):
            return self.form(request)
        if cookies.get("sid") not in self.sessions or path == "/staff":
            return self._refusal(self, request)
        self.served += 1
        if self.served in self.ends_after:
            self.sessions.clear()
        links = "".join(f"<a href=/{n}>page</a>" for n in range(1, self._pages + 1))
        return ok(f"<title>Private {path}</title>{self.menu}{links}", "text/html", "Set-Cookie: seen=precious")

    def _sign_in(self, request, cookies):
        self.tries.append(fields := dict(parse_qsl(request.body.decode())))
        if fields.items() >= {"who": "ann", "secret": self.password, "token": cookies.get("token"), "go": "1"}.items():
            self.sessions.add(session := f"session{next(self._numbers)}")
            return redirect("/", "302 Found", f"Set-Cookie: sid={session}; Path=/; HttpOnly")
        return self.form(request)
