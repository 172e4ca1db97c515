"""What `crawl` says at its end."""

from ampelopsis.analysis import extraction, judgement
from ampelopsis.analysis.advice import advice_for
from ampelopsis.cli.options import again, is_temporary
from ampelopsis.cli.output.terminal import note, say
from ampelopsis.crawl import Crawl
from ampelopsis.db import disk, history, hosts, sign_ins
from ampelopsis.db import status as db_status
from ampelopsis.db.runs import RunStart
from ampelopsis.model import Status
from ampelopsis.text.figures import counted, rate, size, span
from ampelopsis.web.urls import host_of

MAX_LISTED = 10


def report(crawl: Crawl, before: Status, after: Status, seconds: float, cursor: int | None = None) -> bool:
    """Prints what a crawl did; for a recrawl, the changes since `cursor`. Returns whether extraction fell short."""
    new = max(after.pages - before.pages, 0)
    total = f", {after.pages:,} in all" if before.pages else ""
    if cursor is None:
        say(f"Crawled {counted(new, 'page')} in {span(seconds)} ({rate(new / seconds)} a second){total}.")
    else:
        changes = history.change_counts(crawl.connect(), cursor)
        counts = [f"{changes.get(name, 0):,} {name}" for name in ("changed", "new", "gone")]
        checked = max(before.queued - after.queued, 0)
        say(f"Checked {counted(checked, 'URL')} in {span(seconds)}: {', '.join(counts)}.")
    if after.pages and not is_temporary():
        say(f"  stored   {size(after.body_bytes)} of bodies in {size(after.stored_bytes)}")
        say(f"  on disk  {_on_disk(crawl)}")
    reasons = db_status.reason_counts(crawl.connect())
    for state, label in (("failed", "failed"), ("skipped", "skipped"), ("fetched", "flawed")):
        if counts := [f"{number:,} {reason}" for its_state, reason, number in reasons if its_state == state]:
            say(f"  {label:8} {', '.join(counts)}")
    if any(reason == "mime_type" for _, reason, _ in reasons) and (n := db_status.skipped_documents(crawl.connect())):
        say(f"{counted(n, 'document was', 'documents were')} passed over. To read documents, set documents = true.")
    if any(reason == "trap" for _, reason, _ in reasons):
        _report_cut_filters(crawl)
    if n := sum(number for _, reason, number in reasons if reason == "action"):
        query = "select url from urls where reason = 'action'"
        links = counted(n, "link that may sign out or destroy was", "links that may sign out or destroy were")
        say(f"{links} not followed, as follow_actions is off.{_hint('To list them', 'sql', query)}")
    if any(reason == "page_limit" for _, reason, _ in reasons):
        say("The crawl stopped at page_limit. Raise that and run it again to go on.")
    if after.outlook == "waiting":
        say(waiting(crawl))
    flawed = report_extraction(crawl)
    if after.pages and not is_temporary():
        query = "select url, title from pages" if cursor is None else "select * from changes order by changed_at desc"
        say(f"\nLook at the result:\n  {again('sql', query + ' limit 10')}")
        if crawl.rules().extracts:
            say(f"  {again('sql', 'select url, data from items limit 10')}")
        if after.failed:
            say(f"  {again('sql', 'select * from broken_links limit 10')}")
    return flawed


def _report_cut_filters(crawl: Crawl) -> None:
    for host, urls, names in db_status.cut_filters(crawl.connect())[:MAX_LISTED]:
        more = f" and {len(names) - MAX_LISTED:,} more" if len(names) > MAX_LISTED else ""
        say(
            f"{host}: {counted(urls, 'combination')} of the filters {', '.join(names[:MAX_LISTED])}{more} cut as a"
            " trap, since others brought nothing new. To follow them, set cut_traps = false."
        )


def _on_disk(crawl: Crawl) -> str:
    session, store = crawl.connect(), crawl.rules().root.body_store
    # The server does this when it stops, so the figure would else be out of date at once.
    if disk.is_last_user(crawl.database, session):
        disk.trim_log(crawl.database, session)
    what = "the whole database" if crawl.database.server else "tables and indexes"
    return f"{size(disk.used_bytes(crawl.database, session))} for {what}{', besides the body_store' * bool(store)}"


def report_extraction(crawl: Crawl) -> bool:
    """Prints the records found. Returns whether an extractor matches nowhere, or the user's parser failed."""
    if not crawl.rules().extracts:
        return False
    found = extraction.survey(crawl.connect(), crawl.rules().root)
    if found.records:
        say(f"  records  {', '.join(f'{number:,} {name}' for name, number in found.records.items())}")
    for sentence in found.misses + found.unread:
        note(f"Warning: {sentence}")
    if found.unread and not is_temporary():
        note(f"To list the values that could not be read: {again('sql', 'select * from unread_values')}")
    if found.misses and not is_temporary():
        note(f"To try a selector on one page: {again('parse', '--try', 'URL')}")
        note(f"To run a new or changed one on the pages that are already stored: {again('reparse')}")
    return report_parse_errors(crawl) or bool(found.misses)


def report_run(crawl: Crawl, run: RunStart, strict: bool) -> bool:
    """Tells of the known pages and fields that a run has lost. Returns whether, with `strict`, the run has failed."""
    session, rules = crawl.connect(), crawl.rules()
    problems = judgement.losses(session, rules, run)
    if strict:
        problems += judgement.faults(session, rules, run)
    for sentence in problems[:MAX_LISTED]:
        note(f"{'Error' if strict else 'Warning'}: {sentence}")
    if len(problems) > MAX_LISTED:
        note(f"And {len(problems) - MAX_LISTED:,} more like these.")
    return strict and bool(problems)


def report_parse_errors(crawl: Crawl) -> bool:
    """Prints how many pages could not be parsed, with an example. Returns whether there are any."""
    number, example = db_status.parse_errors(crawl.connect())
    if example:
        url, detail = example
        say(f"Parsing failed on {counted(number, 'page')}, such as with {detail.splitlines()[0]}")
        say(f"  At: {url}" if is_temporary() else f"  See: {again('why', url)}")
    return bool(number)


def waiting(crawl: Crawl) -> str:
    """Says why an incomplete crawl has nothing to fetch now."""
    paused, due_at = db_status.waiting(crawl.connect())
    parts = []
    if paused:
        parts.append(f"{counted(paused, 'URL is', 'URLs are')} on paused hosts (to go on: {again('resume')})")
    if due_at:
        parts.append(f"the next request is not due until {due_at.astimezone():%Y-%m-%d %H:%M:%S} (run this again then)")
    return f"The crawl is not complete: {', and '.join(parts)}."


def nothing_to_do(crawl: Crawl, status: Status) -> None:
    """Tells the user that the crawl is already complete, and how to fetch it again."""
    say(f"Nothing is left to do: the crawl in {crawl.database.place} is complete.")
    if status.pages:
        oldest, newest = map(span, db_status.page_ages(crawl.connect()))
        ages = oldest if oldest == newest else f"{newest} to {oldest}"
        say(f"Its {counted(status.pages, 'page was', 'pages were')} fetched {ages} ago.")
        say(f"To fetch them again: {again('recrawl')}")
    if status.failed:
        say(f"To try the {counted(status.failed, 'failed URL')} again: {again('retry')}")


def report_failed_hosts(crawl: Crawl, status: Status, seeded: set[str], strict: bool) -> int:
    """Tells of the hosts that gave nothing or were given up, and returns the exit status."""
    session = crawl.connect()
    empty = [seed for seed in hosts.seeds_without_pages(session) if seed.reason not in ("page_limit", "logged_out")]
    for seed in empty[:MAX_LISTED]:
        note(_explain_seed(seed._replace(detail=seed.detail or crawl.why(seed.final_url).detail)))
    if len(empty) > MAX_LISTED:
        query = "select url, reason, detail from urls where is_seed and reason is not null"
        note(f"{len(empty) - MAX_LISTED:,} more hosts gave no page.{_hint('To see why', 'sql', query)}")
    signed_out = report_signed_out(crawl)
    given_up = [each for each in hosts.given_up(session) if each.host not in signed_out]
    for host, detail in given_up[:MAX_LISTED]:
        note(f"{host}: {detail}.{_hint('To try again', 'retry', '--host', host)}")
    all_failed = seeded <= {seed.host for seed in empty} if seeded else status.complete and not status.pages and empty
    return int(bool(signed_out or all_failed or (strict and (empty or given_up))))


def report_signed_out(crawl: Crawl) -> set[str]:
    """Tells of the hosts on which the login did not serve, and returns their names."""
    found = sign_ins.signed_out_hosts(crawl.connect())
    for each in found[:MAX_LISTED]:
        note(f"{each.host}: {counted(each.urls, 'URL was', 'URLs were')} not fetched (logged_out): {each.detail}.")
    if found and (advice := advice_for("logged_out", found[0].detail)):
        note(advice.text if is_temporary() else f"No stored page was lost. {advice.text} Then: {again('crawl')}")
    return {each.host for each in found}


def _hint(purpose: str, *words: str) -> str:
    """A command to run next on this crawl, unless the crawl will be gone."""
    return "" if is_temporary() else f" {purpose}: {again(*words)}"


def _explain_seed(seed: hosts.SeedOutcome) -> str:
    url, final_url, reason = seed.url, seed.final_url, seed.reason
    if reason == "off_scope":
        follow = again("crawl", *["--temporary"] * is_temporary(), final_url)
        return f"{url} redirects to another site, {host_of(final_url)}. To follow it: {follow}"
    if reason is None:
        return f"{url} led to no page.{_hint('See', 'why', url)}"
    if reason == "dns":
        cause = f"the name {host_of(final_url)} does not resolve"
    else:
        cause = f"{seed.detail} ({reason})" if seed.detail else reason
    return f"{final_url} was not fetched: {cause}. {_advise(final_url, reason, seed.detail)}"


def _advise(url: str, reason: str, detail: str | None) -> str:
    advice = advice_for(reason, detail)
    if is_temporary():
        return advice.text if advice else ""
    if advice is None:
        return f"See: {again('why', url)}"
    if advice.then == "retry":
        return f"{advice.text} Then: {again('retry', '--host', host_of(url))} && {again('crawl')}"
    return f"{advice.text} Then: {again('crawl')}" if advice.then else advice.text
