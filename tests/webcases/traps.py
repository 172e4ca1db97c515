"""Sites that never end, and honest ones that look like them."""

import datetime
import re
from urllib.parse import parse_qs, urlsplit

from mockweb import links, ok
from webcases.case import Case


def same_page_under_any_path(a, b):
    page = links(*(f"{name}/" for name in ("about", "news", "shop", "help", "jobs")))
    return Case({"/x/*": page}, seeds=("/x/",), fetched=("/x/about/",), optional=("/x/*",), max_requests=40)


def path_that_repeats_on_pages_that_differ(a, b):
    routes = {"/x/*": lambda request: ok(f'<p>{request.target}<a href="en/docs/">on</a>')}
    return Case(routes, seeds=("/x/",), optional=("/x/*",), outcomes={"/x/" + "en/docs/" * 4: "skipped trap"})


def honest_repeats(a, b):
    paths = ("/tiles/1/1/1/1/1", "/docs/docs/index", "/s?tag=a&tag=b&tag=c&tag=d", "/story?sid=12")
    paths += ("/talk?session_id=2024-keynote-track-1",)
    return Case({"/": links(*paths)}, fetched=paths)


def query_that_grows(a, b):
    routes = {"/q*": lambda request: links(request.target.replace("&", "&amp;") + "&amp;sort=up")}
    return Case(routes, seeds=("/q?x=1",), optional=("/q*",), max_requests=8)


def tracking_parameters_are_recorded_as_duplicates(a, b):
    outcomes = {"/p?utm_medium=mail&id=3&fbclid=x": "skipped duplicate"}
    return Case({"/": links("/p?utm_medium=mail&amp;id=3&amp;fbclid=x")}, fetched=("/p?id=3",), outcomes=outcomes)


def calendar_of_months(a, b):
    def month(request):
        query = parse_qs(urlsplit(request.target).query)
        index = int(query["year"][0]) * 12 + int(query["month"][0]) - 1
        name = datetime.date(2000, index % 12 + 1, 1).strftime("%B")
        steps = "".join(f'<a href="?year={n // 12}&amp;month={n % 12 + 1}">go</a>' for n in (index - 1, index + 1))
        return ok(f"<h1>{name} {index // 12}</h1><p>No events.{steps}")

    fetched = ("/cal?year=2024&month=6", "/cal?year=2026&month=6")
    return Case(
        {"/cal*": month}, seeds=("/cal?year=2025&month=6",), fetched=fetched, optional=("/cal*",), max_requests=130
    )


def calendar_of_days_that_link_to_their_months(a, b):
    def page(request):
        numbers = [int(part) for part in request.target.split("/")[2:]]
        day = datetime.date(*numbers, *[15][: 3 - len(numbers)])
        step = datetime.timedelta(1 if len(numbers) == 3 else 30)
        shape = "/c/%Y/%m/%d" if len(numbers) == 3 else "/c/%Y/%m"
        return links((day - step).strftime(shape), (day + step).strftime(shape), day.strftime("/c/%Y/%m"))

    return Case({"/c/*": page}, seeds=("/c/2025/06/15",), optional=("/c/*",), max_requests=400)


def dated_archive_is_not_a_calendar(a, b):
    def post(request):
        day = datetime.date.fromisoformat(request.target[3:]) - datetime.timedelta(1)
        return ok(f"<p>{'word ' * (day.toordinal() % 7)}" + f'<a href="/d/{day}">older</a>' * (day.year == 2010))

    return Case(
        {"/d/*": post}, seeds=("/d/2010-06-30",), fetched=("/d/2010-01-01",), optional=("/d/*",), max_requests=200
    )


def daily_figures_and_pictures_are_not_a_calendar(a, b):
    def page(request):
        day = datetime.date.fromisoformat(request.target[3:]) - datetime.timedelta(1)
        news = f"<p>USD 1.{day.toordinal()}" if request.target[1] == "r" else f"<img src=/{day.toordinal()}.png>"
        return ok(news + f'<a href="{day}">older</a>' * (day.year == 2010))

    seeds, fetched = ("/r/2010-03-15", "/s/2010-03-15"), ("/r/2010-01-01", "/s/2010-01-01")
    return Case({"/r/*": page, "/s/*": page}, seeds=seeds, fetched=fetched, optional=("/r/*", "/s/*"), max_requests=160)


def pagination_and_ids_that_look_like_dates(a, b):
    def page(request):
        start, number = re.fullmatch(r"(.*\D)(\d+)", request.target).groups()
        words = "word " * (int(number) % 7 if "topic" in start else 1)
        return ok(words + f'<a href="{start}{int(number) + 1}">next</a>' * (int(number) < 70))

    starts = ("/results/year/2024?page=", "/topic/2456/7?from=")
    return Case(
        {"/results*": page, "/topic*": page},
        seeds=tuple(f"{start}1" for start in starts),
        fetched=tuple(f"{start}{n}" for start in starts for n in range(1, 71)),
        max_requests=150,
    )
