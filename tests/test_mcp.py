"""The command mcp, as the SDK's own client sees it over stdio."""

import json
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from ampelopsis import Crawl
from ampelopsis.contrib.mcp import tools
from harness import QUICK, Cli
from mockweb import Site, ok, reply

GUIDE = """<title>Vines</title><h1>Vines</h1><p>They climb.
<h2 id=cut>Pruning</h2><p>Prune in {}.<h3 id=how>Tools</h3><p>Use shears.<h2 id=feed>Feeding</h2><p>Compost.""".format
LONG = "<h1>Log</h1>" + "".join(f"<h2>Day {n}</h2><p>{f'It rained on day {n}. ' * 40}" for n in range(60))


class Agent:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return self._portal.call(self._client.list_tools).tools

    def __call__(self, tool, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        assert len(result.content[0].text) < 30_000
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert result.is_error
        return result.content[0].text


@contextmanager
def connected(cli, *arguments):
    command, *first = cli.command
    server = StdioServerParameters(command=command, args=[*first, "mcp", *arguments], env=cli.options()["env"], cwd="/")
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Agent(portal, client)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A crawl that was never indexed, on an embedded server, and an agent that was started in another folder."""
    folder = tmp_path_factory.mktemp("mcp")
    (folder / "crawl.ini").touch()
    pages = {
        "/guide": [ok(GUIDE("winter")), ok(GUIDE("autumn"))],
        "/old": reply("301 Moved", "Location: /guide"),
        "/log": ok(LONG),
        "/sale": [ok("<p>Shears for sale"), reply("410 Gone")],
    }
    site = Site({"/": ok("".join(f'<a href="{path}">x</a>' for path in pages))} | pages, "127.0.20.1")
    with Crawl(folder / "crawl.ini", parsers=1, **QUICK) as crawl:
        crawl.seed(site.url)
        crawl.run()
        with connected(Cli(folder), "--set", f"data_dir={folder}/ampelopsis-data") as agent:
            yield agent, site.url, crawl
    site.close()


def test_a_question_leads_to_its_section(served):
    agent, site, _ = served
    assert {tool.name: tool.annotations.read_only_hint for tool in agent.tools()} == dict.fromkeys(
        ["search", "read_page", "list_changes", "list_views", "sql"], True
    )
    found = agent("search", query="when should I prune?")
    assert found["mode"] == "any" and "note" not in found
    assert [hit["link"] for hit in found["hits"]] == [f"{site}/guide#cut"]
    section = agent("read_page", url=found["hits"][0]["link"])["markdown"]
    assert section.startswith("## Pruning\n\nPrune in") and section.endswith("### Tools\n\nUse shears.")
    assert agent("read_page", url=f"{site}/old", section="feeding")["markdown"] == "## Feeding\n\nCompost."
    assert "whole page" in agent("read_page", url=f"{site}/guide#nowhere")["note"]
    assert agent("search", query="prune -compost", mode="all")["hits"] == []
    assert agent("search", query="prune", under=f"{site}/log")["hits"] == []
    assert "Vines > Pruning > Tools" in agent.refusal("read_page", url=f"{site}/guide", section="Watering")
    assert "has not seen it" in agent.refusal("read_page", url=f"{site}/unknown")
    assert "50" in agent.refusal("search", query="prune", limit=1000)


def test_a_long_page_comes_whole_in_parts(served):
    agent, site, crawl = served
    parts = [agent("read_page", url=f"{site}/log")]
    while offset := parts[-1]["next_offset"]:
        parts.append(agent("read_page", url=f"{site}/log", offset=offset))
    (stored,) = crawl.sql("select markdown from contents where url = %s", [f"{site}/log"])
    assert len(parts) == 3 and "".join(part["markdown"] for part in parts) == stored["markdown"]
    assert parts[0]["sections"][-1] == "Log > Day 59"
    assert "past the end" in agent.refusal("read_page", url=f"{site}/log", offset=10**6)


def test_sql_only_reads_and_is_bounded(served):
    agent, _, crawl = served
    assert "markdown" in {view["name"]: view["columns"] for view in agent("list_views")["views"]}["contents"]
    assert agent("sql", query="select title, null as n from search('compost');") == {
        "columns": ["title", "n"], "rows": [["Vines", None]], "more": False,
    }  # fmt: skip
    many = agent("sql", query="select generate_series(1, 1000000)")
    assert len(many["rows"]) == 200 and many["more"]
    wide = agent("sql", query="select repeat('x', 5000) from generate_series(1, 50)")
    assert wide["more"] and wide["rows"][0] == ["x" * 2000 + "… [3000 more characters]"]
    assert "fewer columns" in agent.refusal("sql", query="select " + ", ".join(["repeat('x', 5000)"] * 20))
    assert "Only one SELECT" in agent.refusal("sql", query="delete from amp_passage")
    assert "Only one SELECT" in agent.refusal("sql", query="select 1; delete from amp_passage")
    assert "cookies" in agent.refusal("sql", query="table amp_cookie")
    assert "more than read" in agent.refusal("sql", query="select pg_advisory_lock(1)")
    assert crawl.sql("select 1 from passages")


def test_a_recrawl_reaches_a_running_server(served):
    agent, site, crawl = served
    first = agent("list_changes", limit=3)
    rest = agent("list_changes", cursor=first["cursor"])
    assert first["more"] and not rest["more"]
    assert [each["change"] for each in first["changes"] + rest["changes"]] == ["new"] * 4
    crawl.recrawl()
    changes = agent("list_changes", cursor=rest["cursor"], since="1h")["changes"]
    assert {each["url"]: each["change"] for each in changes} == {f"{site}/guide": "changed", f"{site}/sale": "gone"}
    assert "autumn" in agent("read_page", url=f"{site}/guide")["markdown"]
    assert agent("list_changes", since="2999-01-01")["changes"] == []
    assert "since" in agent.refusal("list_changes", since="lately")


def test_an_answer_says_when_the_index_is_behind(serve, crawled, monkeypatch):
    site = serve({"/": ok("<p>Grapes")})
    crawl = crawled(site.url)
    corpus = tools.CorpusTools(crawl.config)
    with monkeypatch.context() as patch, crawl.connect().transaction():
        crawl.connect().connection.execute("lock amp_product in exclusive mode")
        patch.setattr(tools, "INDEX_SECONDS", 0)
        answer = corpus.list_changes()
    assert answer["changes"] == [] and "lacks 1 page" in answer["note"]
    answer = corpus.list_changes()
    assert len(answer["changes"]) == 1 and "note" not in answer
    corpus.close()
