"""What is wrong with a site, in words, with the advice that the command line gives."""

from typing import NamedTuple

from ampelopsis.analysis.advice import Advice, advice_for
from ampelopsis.db.console_sites import SiteRow
from ampelopsis.web.urls import host_of

_LABELS = {
    "no_page": "Failed",
    "down": "Failed",
    "given_up": "Given up",
    "signed_out": "Signed out",
    "retrying": "Trying again",
}


class Diagnosis(NamedTuple):
    """A word for a site's badge, a sentence on the cause, and what to do."""

    label: str
    cause: str
    advice: Advice | None


def diagnose(site: SiteRow) -> Diagnosis | None:
    """Puts a site's trouble into words, if it has any."""
    if not site.trouble:
        return None
    kind, reason, detail, url = site.trouble
    label = _LABELS[kind]
    if reason == "off_scope" and url:
        advice = Advice(f"To follow it, add the seed {url}", None)
        return Diagnosis(label, f"Its seed redirects to another site, {host_of(url)}.", advice)
    if reason is None and url is None:
        return Diagnosis(label, "Its last request failed.", None)
    if reason is None:
        return Diagnosis(label, f"{url} {'led to no page' if kind == 'no_page' else 'could not be read'}.", None)
    if reason == "dns":
        why = f"the name {host_of(url) if url else site.name} does not resolve"
    else:
        why = f"{detail} ({reason})" if detail else reason
    lead = {
        "no_page": f"{url} was not fetched",
        "down": "It stopped answering",
        "given_up": "Its last URLs failed",
        "signed_out": "The login did not serve, and no stored page was lost",
        "retrying": "Its last request failed",
    }[kind]
    return Diagnosis(label, f"{lead}: {why}.", advice_for(reason, detail) if site.trouble.is_final else None)
