"""Links, URLs and encodings. The right results are a browser's."""

import hashlib

from mockweb import links, ok, redirect
from webcases.case import Case


def base_is_the_first_with_an_href(a, b):
    page = f'<head><!--{" " * 5000}--><base target=_top><base href="/forum/"><base href="/no/"></head>'
    page += '<a href="list.html">l</a><a href="?p=2">n</a>'
    return Case({"/forum/t/7/": ok(page)}, seeds=("/forum/t/7/",), fetched=("/forum/list.html", "/forum/?p=2"))


def whitespace_in_href(a, b):
    page = links("\n\t /a.html \r\n", "/b\n/c.html", f" {a}/d", "/e f.html")
    return Case({"/": page}, fetched=("/a.html", "/b/c.html", "/d", "/e%20f.html"))


def frames_and_image_maps(a, b):
    return Case(
        {
            "/": ok('<frameset cols="20%,*"><frame src="nav.html"><FRAME SRC=main.html></frameset>'),
            "/nav.html": ok('<map name=m><area href="/north"></map><iframe src="/inner"></iframe>'),
        },
        fetched=("/nav.html", "/main.html", "/north", "/inner"),
    )


def meta_refresh_is_one_more_link(a, b):
    """The page that holds a refresh is kept, and its other links are followed."""
    page = """<base href="/m/"><meta content="0; URL='next.html'" http-equiv="Refresh"><a href="/real">r</a>"""
    return Case({"/": ok(page)}, fetched=("/m/next.html", "/real"))


def content_after_the_html_element(a, b):
    page = '<html><body><a href="/one">1</a></body></html><div><a href="/two">2</a></div><html><a href="/three">3</a>'
    return Case({"/": ok(page)}, fetched=("/one", "/two", "/three"))


def nul_bytes(a, b):
    page = b'<title>Te\x00a</title><p>x\x00y<a href="tel:1\x002">t\x00</a><a href="/after">a</a>'
    return Case({"/": ok(page)}, fetched=("/after",), titles={"/": "Te\ufffda"})


def deep_nesting_and_huge_nodes(a, b):
    routes = {
        "/fonts": ok("<font>" * 300 + '<a href="/end1">e</a>'),
        "/divs": ok("<div>row" * 3000 + '<a href="/end2">e</a>'),
        "/script": ok('<script>var d="' + "x" * 11_000_000 + '";</script><a href="/end3">e</a>'),
    }
    return Case(routes, seeds=tuple(routes), fetched=("/end1", "/end2", "/end3"))


def one_bad_link_costs_only_itself(a, b):
    page = links(
        "http://[your-site]/", "http://x.invalid:port/", "http://", "mailto:x@x.invalid", "JavaScript:0", "/ok"
    )
    return Case({"/": page}, fetched=("/ok",), outcomes={"/": "fetched"})


def escapes_go_out_as_written(a, b):
    hrefs = ("/t/c%23", "/t/a%2Fb", "/t/100%25", "/t/page:2", "/t/caf%E9", "/t/50%off", "/@me")
    return Case({"/": links(*hrefs)}, fetched=hrefs)


def query_takes_the_page_encoding(a, b):
    page = ok(b'<a href="/\xe4\xe0?q=\xe4\xe0">1</a><a href="/s?q=&#9731;">2</a>', "text/html; charset=windows-1251")
    return Case({"/": page}, fetched=("/%D0%B4%D0%B0?q=%E4%E0", "/s?q=%26%239731%3B"))


def dot_segments_and_backslashes(a, b):
    page = links("./", "../../../../x", f"{a}/a/./b/../w", "/a/%2e%2e/z", "..\\img\\y.html", "?y=2", "#top", "/k//l")
    fetched = ("/a/b/", "/x", "/a/w", "/z", "/a/img/y.html", "/a/b/p.html?y=2", "/k//l")
    return Case({"/a/b/p.html": page}, seeds=("/a/b/p.html",), fetched=fetched)


def url_longer_than_an_index_entry(a, b):
    long = "/dl?token=" + "".join(hashlib.sha256(bytes([n])).hexdigest() for n in range(64))
    return Case({"/": links("/before", long, "/after")}, fetched=("/before", long, "/after"))


def path_that_extends_itself(a, b):
    """A path whose segments keep repeating is a trap, and is cut with default settings."""
    return Case(
        {"/loop/*": links("more/")}, seeds=("/loop/",), fetched=("/loop/more/",), optional=("/loop/*",), max_requests=12
    )


def fresh_session_id_on_every_page(a, b):
    """Well-known session and tracking parameters do not make a new page. Others, such as id, do."""

    def shop(request):
        token = hashlib.md5(str(request.time).encode()).hexdigest()
        return links(
            f"/shop;jsessionid={token}", f"/shop?PHPSESSID={token}&amp;id=1", f"/shop?id=2&amp;utm_source={token}"
        )

    def both_items(log):
        return next((f"missed {i}" for i in ("id=1", "id=2") if not any(i in r.target for r in log)), None)

    return Case({"/shop*": shop}, seeds=("/shop",), optional=("/shop*",), max_requests=8, check=both_items)


def bom_beats_header_beats_meta(a, b):
    routes = {
        "/bom": ok(
            b'\xef\xbb\xbf<title>th\xc3\xa9</title><a href="/th\xc3\xa9">t</a>', "text/html; charset=iso-8859-1"
        ),
        "/header": ok(b'<meta charset="utf-8"><title>\xe4\xe0</title>', "text/html; charset=windows-1251"),
    }
    return Case(routes, seeds=tuple(routes), fetched=("/th%C3%A9",), titles={"/bom": "thé", "/header": "да"})


def latin1_means_windows_1252(a, b):
    page = ok(b'<title>\x93tea\x94 \x805</title><a href="/l\x92eau">a</a>', "text/html; charset=ISO-8859-1")
    return Case({"/": page}, fetched=("/l%E2%80%99eau",), titles={"/": "“tea” €5"})


def links_that_are_only_text(a, b):
    page = '<!-- <a href="/comment"> --><script>"<a href=/script>"</script><textarea><a href="/area"></textarea>'
    page += '<title><a href="/title"></title><style>/* <a href=/style> */</style><a name=x>x</a><a href="/real">r</a>'
    return Case({"/": ok(page)}, fetched=("/real",))


def links_in_noscript_and_svg(a, b):
    page = '<noscript><a href="/plain">p</a></noscript><svg><title>icon</title><a xlink:href="/svg"></a></svg><title>T</title>'
    return Case({"/": ok(page)}, fetched=("/plain", "/svg"), titles={"/": "T"})


def entities_in_href(a, b):
    page = links("/s?a=1&copy=2", "/s?a=1&amp;reg=3", "/caf&eacute;", "/n&#x2F;1")
    return Case({"/": page}, fetched=("/s?a=1&copy=2", "/s?a=1&reg=3", "/caf%C3%A9", "/n/1"))


def base_comes_late_or_is_broken(a, b):
    routes = {
        "/x/late": ok('<a href="one">1</a><base href="/late/">'),
        "/x/bad": ok('<base href="http://["><a href="two">2</a>'),
    }
    return Case(routes, seeds=tuple(routes), fetched=("/late/one", "/x/two"))


def same_reference_on_two_pages_of_a_folder(a, b):
    routes = {"/d/one": links("?p=2", "\t?q", "http:?r"), "/d/two": links("?p=2", "\t?q", "http:?r")}
    fetched = tuple(f"/d/{page}?{query}" for page in ("one", "two") for query in ("p=2", "q", "r"))
    return Case(routes, seeds=tuple(routes), fetched=fetched)


def next_and_canonical_but_no_other_link_element(a, b):
    page = '<link rel="stylesheet" href="/s.css"><link rel="NEXT prefetch" href="/2"><link rel=canonical href="/c">'
    return Case({"/": ok(page)}, fetched=("/2", "/c"))


def link_and_refresh_headers(a, b):
    page = ok("", "text/html", 'Link: </s.css>; rel=preload, </2>; title="a"; rel="next"', "Refresh: 5;url=/later")
    return Case({"/": page}, fetched=("/2", "/later"))


def refresh_in_its_other_spellings(a, b):
    contents = {"/1": "0,/comma", "/2": " 3 ; uRl = /spaced ", "/3": "30", "/4": "soon; url=/no"}
    routes = {path: ok(f'<meta http-equiv=refresh content="{text}">') for path, text in contents.items()}
    return Case(routes, seeds=tuple(routes), fetched=("/comma", "/spaced"))


def empty_page(a, b):
    return Case(
        {"/": links("/none", "/blank"), "/none": ok(""), "/blank": ok(" \n")},
        fetched=("/none", "/blank"),
        outcomes={"/none": "fetched", "/blank": "fetched"},
    )


def spellings_of_one_url(a, b):
    page = links(
        "/p", "/p#x", a.upper() + "/p", a.replace("//", "//user:secret@") + "/p", a.removeprefix("http:") + "/p"
    )
    return Case({"/": page}, fetched=("/p",), max_requests=3)


def only_http_and_https(a, b):
    routes = {
        "/": links("file:///etc/hostname", "ftp://127.0.0.1/", "data:text/html,x", "/out"),
        "/out": redirect("file:///etc/hostname"),
    }
    return Case(routes, fetched=("/out",), outcomes={"/out": "failed bad_response"})


def utf16_and_east_asian_encodings(a, b):
    routes = {
        "/16": ok('<title>čaj</title><a href="/a?q=č">a</a>'.encode("utf-16"), "text/html"),
        "/sjis": ok('<meta charset=Shift_JIS><title>茶①</title><a href="/b?q=茶">b</a>'.encode("cp932"), "text/html"),
        "/xml": ok(b'<?xml version="1.0" encoding="iso-8859-2"?><html><title>\xe8aj</title>', "application/xhtml+xml"),
        "/bad": ok(b'<title>a\xffb</title><a href="/c">c</a>'),
    }
    titles = {"/16": "čaj", "/sjis": "茶①", "/xml": "čaj", "/bad": "a\ufffdb"}
    return Case(routes, seeds=tuple(routes), fetched=("/a?q=%C4%8D", "/b?q=%92%83", "/c"), titles=titles)
