"""Every setting, declared once. The example ini and doc/settings.md are checked against this."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar

from ampelopsis import __version__
from ampelopsis.config import values
from ampelopsis.model import MAX_LINKS
from ampelopsis.readers.document import ContentOptions

T = TypeVar("T")
Sections = dict[str, dict[str, Any]]
"""Values by section and name. The section is ROOT or a host's name."""
ROOT = ""
_ANONYMOUS_HEADER = re.compile(
    r"(accept[\w-]*|user-agent|referer|from|dnt|cache-control|pragma|sec-[\w-]+|origin|x-requested-with):", re.I
)


@dataclass(frozen=True)
class Spec:
    """The declaration of one setting."""

    read: Callable[[str], Any]
    default: Any
    help: str
    # A crawl remembers a rule's value and that a login is needed. The others belong to one machine.
    kind: Literal["rule", "login", "secret", "local"]
    per_host: bool
    # URLs that ended for these reasons are judged again when the rule changes.
    reopens: tuple[str, ...]


def _setting(
    read: Callable[[str], Any],
    default: T,
    help: str,
    *,
    kind: Literal["rule", "login", "secret", "local"] = "rule",
    per_host: bool = True,
    reopens: str = "",
) -> T:
    spec = Spec(read, default, help, kind, per_host, tuple(reopens.split()))
    return field(default=default, metadata={"spec": spec}, repr=kind in ("rule", "local"))


def _machine(read: Callable[[str], Any], default: T, help: str, *, secret: bool = False) -> T:
    return _setting(read, default, help, kind="secret" if secret else "local", per_host=False)


@dataclass(frozen=True)
class Settings:
    """The settings in force, for the crawl or for one host."""

    # Database
    data_dir: str = _machine(values.path, "ampelopsis-data", "The folder of the embedded database.")
    dsn: str | None = _machine(values.line, None, "Your own PostgreSQL, as a URL or key=value pairs.", secret=True)
    dbuser: str | None = _machine(values.line, None, "Your own PostgreSQL, in parts: the role.")
    dbpass: str | None = _machine(values.verbatim, None, "Its password.", secret=True)
    dbhost: str = _machine(values.line, "localhost", "Its host, or the folder of its socket.")
    dbport: int | None = _machine(values.positive, None, "Its port.")
    dbname: str = _machine(values.line, "ampelopsis", "Its database.")
    schema: str = _machine(values.identifier, "public", "The schema that holds the crawl; one crawl to a schema.")
    body_store: str | None = _setting(
        values.store, None, "Keep bodies in this folder or s3://bucket/prefix, not in the database.", per_host=False
    )
    instance: str | None = _setting(
        values.line, None, "This machine's name; in a host's section, the machine that fetches it.", kind="local"
    )
    log_format: str = _machine(
        values.log_format, "text", "What goes to standard error: text, or json for an object to a line."
    )

    # Scope
    match_domain: bool = _setting(values.boolean, False, "Also crawl the other hosts of a seed's registrable domain.")
    match_path: bool = _setting(values.boolean, False, "Stay under the folders of the seeds.")
    url_whitelist_rx: str | None = _setting(
        values.regex, None, "Follow only URLs in which this is found, ignoring case.", reopens="filtered"
    )
    url_blacklist_rx: str | None = _setting(
        values.regex, None, "Never fetch URLs in which this is found, ignoring case.", reopens="filtered"
    )
    mime_whitelist: Sequence[str] = _setting(
        values.media_types, (), "Media types to store besides HTML; * for all.", reopens="mime_type"
    )
    documents: bool = _setting(
        values.boolean,
        False,
        "Also store and read PDF, Word, Excel, PowerPoint, plain text and Markdown.",
        reopens="mime_type",
    )
    max_depth: int | None = _setting(
        values.count, None, "Follow at most this many links from a seed.", reopens="too_deep"
    )
    page_limit: int | None = _setting(values.count, None, "Store at most this many pages.", reopens="page_limit")
    max_url_len: int = _setting(values.positive, 8000, "Skip longer URLs.", reopens="url_too_long")
    sitemaps: bool = _setting(
        values.boolean, True, "Read the sitemaps that robots.txt names, or else `/sitemap.xml`.", reopens="filtered"
    )
    cut_traps: bool = _setting(
        values.boolean,
        True,
        "Cut repeating paths, endless calendars and filters, and session parameters.",
        reopens="trap duplicate",
    )
    learn_params: bool = _setting(
        values.boolean, True, "Learn which query parameters never change a page, and drop them.", reopens="duplicate"
    )
    ignore_params: Sequence[str] = _setting(values.names, (), "Query parameters to drop.", reopens="duplicate")
    keep_params: Sequence[str] = _setting(
        values.names, (), "Query parameters to keep, whatever is learned.", reopens="trap duplicate"
    )
    url_policy: str | None = _setting(
        values.code, None, "Your function that keeps, rewrites or refuses each URL.", reopens="filtered duplicate"
    )
    assets: bool = _setting(values.boolean, False, "Also store what pages need to display, from any host.")
    check_external: bool = _setting(
        values.boolean, False, "Ask once whether each link out of scope is alive.", per_host=False
    )
    obey_nofollow: bool = _setting(
        values.boolean, False, "Follow no nofollow link, and store no text of a noindex page.", reopens="nofollow"
    )
    follow_actions: bool = _setting(
        values.boolean, False, "With a login, also follow links that sign out or destroy.", reopens="action"
    )
    top_protocols: Sequence[str] = _setting(
        values.protocols, (), "Seed a bare host name with each of these, not with https and then http.", per_host=False
    )

    # Politeness
    delay: float = _setting(values.duration, 0.25, "Seconds between the starts of two requests to a host.")
    max_conn_per_host: int = _setting(values.positive, 2, "Requests in progress on a host, over all workers.")
    address_rate: float = _setting(
        values.rate, 30.0, "Requests a second to one IP address, over all its hosts and all workers; 0 for no limit."
    )
    max_num_conn: int = _setting(
        values.positive,
        100,
        "Requests in progress in one downloader; stalled ones count only if you set it.",
        per_host=False,
    )
    user_agent: str = _setting(
        values.line, f"ampelopsis/{__version__}", "The User-Agent header. The robots.txt token stays ampelopsis."
    )
    robots_file: str | None = _setting(
        values.file,
        None,
        "For a site's owner: a file that stands in for its robots.txt.",
        reopens="robots robots_unavailable",
    )
    give_up_after: int = _setting(values.positive, 30, "Give a host up when this many URLs fail in a row.")

    # Fetching
    timeout: float = _setting(values.positive_duration, 60.0, "Seconds for one whole request.")
    connect_timeout: float = _setting(
        values.positive_duration, 15.0, "Seconds for DNS, connecting and TLS, within timeout."
    )
    max_retries: int = _setting(values.count, 3, "Further attempts after a failure that may pass.")
    retry_delay: float = _setting(values.duration, 5.0, "Seconds before the first retry; it doubles each time.")
    retry_after_default: float | None = _setting(
        values.duration, None, "Seconds to leave a host alone after a 429 that has no Retry-After."
    )
    max_body_size: int = _setting(values.size, 20_000_000, "The largest body, decoded.", reopens="too_large")
    accept_compressed: bool = _setting(values.boolean, True, "Ask for gzip, deflate and Brotli.")
    extra_header: Sequence[str] = _setting(values.headers, (), "Headers to send, one to a line.", kind="login")
    basic_auth: str | None = _setting(values.login, None, "user:password for HTTP basic authentication.", kind="login")
    cookie_file: str | None = _setting(
        values.file, None, "A cookies.txt in Netscape format to start from.", kind="login"
    )
    proxy: str | None = _setting(values.proxy, None, "An HTTP or SOCKS proxy, as a URL.", kind="secret")
    http_proxy_host: str | None = _setting(values.line, None, "An HTTP proxy, in parts: its host.", kind="local")
    http_proxy_port: int = _setting(values.positive, 8080, "Its port.", kind="local")
    socks_proxy_host: str | None = _setting(values.line, None, "A SOCKS5 proxy, in parts: its host.", kind="local")
    socks_proxy_port: int = _setting(values.positive, 1080, "Its port.", kind="local")
    ca_file: str | None = _setting(
        values.file, None, "Trust the certificates in this file, not the system's.", kind="local"
    )
    force_ipv6: bool = _setting(values.boolean, False, "Connect over IPv6 only.", kind="local")
    allow_private: bool = _setting(
        values.boolean,
        False,
        "Let hosts that you did not name resolve to private addresses.",
        reopens="private_address",
    )
    lease_seconds: float = _machine(values.lease_duration, 30.0, "Seconds until a frozen worker loses its claims.")

    # Signing in
    login_url: str | None = _setting(values.url, None, "The page with the form to sign in with.", kind="login")
    login_user: str | None = _setting(values.line, None, "The name or e-mail address to type there.", kind="login")
    login_password: str | None = _setting(values.verbatim, None, "The password to type there.", kind="login")
    login_fields: Sequence[str] = _setting(
        values.fields, (), "More fields for that form, as name = value, one to a line.", kind="login"
    )
    logged_out_rx: str | None = _setting(
        values.pattern,
        None,
        "We are signed out if this is found in a body or a redirect's target, ignoring case.",
        kind="login",
    )

    # Rendering
    render: str = _setting(
        values.rendering, "never", "Which pages go through a browser: never, always, or auto for empty shells."
    )
    render_wait_for: str | None = _setting(
        values.selector, None, "A page is ready only once this CSS selector matches."
    )
    render_quiet: float = _setting(
        values.duration, 0.5, "A page is ready only after this many seconds with no request."
    )
    render_scrolls: int = _setting(
        values.count, 0, "Scroll to the end up to this many times, for as long as more comes."
    )
    render_timeout: float = _setting(
        values.positive_duration, 20.0, "Seconds after which a page is taken, ready or not."
    )
    render_media: bool = _setting(values.boolean, False, "Let the browser load images, fonts and media.")
    browser: str | None = _machine(values.line, None, "The Chromium or Chrome to run, if not the one on PATH.")
    tabs: int = _machine(values.positive, 8, "Pages in progress in one drive worker.")
    drive_headless: bool = _machine(values.boolean, True, "Run the browser with no window.")

    # Order
    download_preference: str = _setting(
        values.order, "breadth", "The order on a host: breadth, depth, novelty or your function.", per_host=False
    )
    revisit_after: float | None = _setting(
        values.interval, None, "Under --follow, fetch pages again at least this often."
    )
    keep_history: str = _setting(
        values.history, "all", "Earlier versions to keep: all, a number of them, or a time such as 90d."
    )
    ignore_changes: str | None = _setting(
        values.element_selectors,
        None,
        "Selectors, one to a line, of elements whose text is no change, such as a clock.",
    )

    # Parsing
    parser: str | None = _setting(
        values.code, None, "Your own parser, as file.py:function or module:function.", reopens="mime_type"
    )
    extract: Mapping[str, Mapping[str, str]] | None = _setting(
        values.extractors, None, "Built-in extractors to run, beside the [extract:NAME] sections.", per_host=False
    )
    paydirt_rx: str | None = _setting(
        values.regex, None, "The URLs that you are after; rank tells which pages lead to them.", per_host=False
    )
    store_text: bool = _setting(values.boolean, True, "Store the readable text of each page.")
    max_links: int = _setting(
        values.positive, MAX_LINKS, "Distinct links to keep from one page.", reopens="too_many_links"
    )
    parse_timeout: float = _setting(values.positive_duration, 30.0, "Seconds for parsing one page.", per_host=False)
    parsers: int | None = _machine(
        values.positive, None, "Parser processes for crawl; by default, to suit the machine."
    )

    # Content
    content: str = _setting(values.content, "main", "What a page's Markdown holds: its main content, or all.")
    content_selector: str | None = _setting(
        values.content_selector, None, "The content is what this CSS selector matches."
    )
    content_exclude: str | None = _setting(
        values.content_selector, None, "Leave out of the content what this CSS selector matches."
    )
    passage_size: int = _setting(
        values.positive, 1500, "The characters in a passage, at most, but for code and table rows.", per_host=False
    )
    embedding_model: str = _setting(
        values.model,
        "Xenova/all-MiniLM-L6-v2",
        "For search by meaning: an ONNX model's name on the Hugging Face hub, or its folder.",
        per_host=False,
    )
    index: bool = _setting(values.boolean, False, "Run the index stage beside crawl and recrawl.", per_host=False)
    check: Mapping[str, Mapping[str, str]] | None = _machine(
        values.checks, None, "Your own checks for an audit, as JSON in the shape of the [check:NAME] sections."
    )

    # Alerts
    alert: Mapping[str, Mapping[str, str]] | None = _machine(
        values.alerts, None, "Your alerts, as JSON in the shape of the [alert:NAME] sections.", secret=True
    )

    @property
    def content_options(self) -> ContentOptions:
        return ContentOptions(self.content == "all", self.content_selector, self.content_exclude, self.obey_nofollow)

    @property
    def is_embedded(self) -> bool:
        named = self.dsn or self.dbuser or self.dbpass or self.dbport
        return not named and (self.dbhost, self.dbname) == (Settings.dbhost, Settings.dbname)

    @property
    def has_login(self) -> bool:
        return any(getattr(self, name) for name in LOGINS)

    @property
    def authenticates(self) -> bool:
        """Whether the login may make a site take us for a user, as an extra_header such as Accept-Language cannot."""
        return any(is_credential(name, getattr(self, name)) for name in LOGINS)

    def without_login(self) -> "Settings":
        return replace(self, **{name: SPECS[name].default for name in LOGINS})

    @property
    def proxy_url(self) -> str | None:
        if self.proxy:
            return self.proxy
        if self.socks_proxy_host:
            return f"socks5h://{self.socks_proxy_host}:{self.socks_proxy_port}"
        return f"http://{self.http_proxy_host}:{self.http_proxy_port}" if self.http_proxy_host else None


SPECS: dict[str, Spec] = {each.name: each.metadata["spec"] for each in fields(Settings)}
LOGINS = [name for name, spec in SPECS.items() if spec.kind == "login"]
FORM_LOGIN = ("login_url", "login_user", "login_password", "login_fields", "logged_out_rx")


def is_credential(name: str, value: Any) -> bool:
    """Whether this value of a login setting may say who we are."""
    return not all(map(_ANONYMOUS_HEADER.match, value)) if name == "extra_header" else bool(value)


def kind_of(section: str, name: str) -> str:
    """Returns a setting's kind. Only `instance` varies: it is local in [root], and a rule in a host's section."""
    return "rule" if section and name == "instance" else SPECS[name].kind
