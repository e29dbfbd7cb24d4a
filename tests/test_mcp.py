import asyncio
import os
import sys

import pytest
from web_site import Server, page

mcp = pytest.importorskip("mcp")

BOOK = "".join(f"Line {number} of the long book about herons.\n" for number in range(1, 1001))


@pytest.fixture(scope="module")
def crawled(new_peafly):
    peafly = new_peafly()
    peafly.write("work/book.txt", BOOK)
    for number in range(3):
        peafly.write(f"work/bird{number}.txt", f"Sighting {number}: a heron by the river.\n")
    peafly.write("work-diary/secret.txt", "My diary mentions a heron by the river, and a zanzibar.\n")
    peafly.write("outside.txt", "Never crawled: a heron by the river.\n")
    if sys.platform == "linux":
        peafly.write(os.fsdecode(b"work/caf\xe9.txt"), "An egret.\n")
    peafly("crawl", "work", "work-diary")
    return peafly


def converse(peafly, sources, conversation):
    async def run():
        program, *arguments = peafly.command
        server = mcp.StdioServerParameters(
            command=program, args=[*arguments, "mcp", *sources], env=peafly.env, cwd=peafly.home
        )
        async with mcp.Client(server) as client:

            async def call(tool, refused=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == refused, result.content
                return result.content[0].text if refused else result.structured_content

            await conversation(client, call)

    asyncio.run(run())


def test_an_assistant_lists_searches_and_reads(crawled):
    async def conversation(client, call):
        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == {"search", "similar", "read"}
        assert all(tool.output_schema and tool.annotations.read_only_hint for tool in tools)

        first = await call("search", query="heron", limit=3, mode="words")
        rest = await call("search", query="heron", limit=3, mode="words", offset=first["next_offset"])
        assert len({hit["location"] for hit in first["hits"] + rest["hits"]}) == 5
        assert rest["next_offset"] is None

        book = (await call("search", query="long book"))["hits"][0]["location"]
        pages = [await call("read", location=book)]
        while pages[-1]["next_offset"]:
            pages.append(await call("read", location=book, offset=pages[-1]["next_offset"]))
        assert len(pages) > 1 and "".join(page["text"] for page in pages) == BOOK
        assert (await call("read", location=book, line=700))["text"].startswith("Line 700 of")

        alike = await call("similar", location=str(crawled.home / "work" / "bird0.txt"))
        assert "bird" in alike["hits"][0]["location"]
        if sys.platform == "linux":
            undecodable = (await call("search", query="egret"))["hits"][0]["location"]
            assert (await call("read", location=undecodable))["text"] == "An egret.\n"

        for tool in ("read", "similar"):
            refusal = await call(tool, refused=True, location=str(crawled.home / "outside.txt"))
            assert "outside.txt" in refusal and "Never crawled" not in refusal
        assert "soon" in await call("search", refused=True, query="after:soon")
        await call("search", refused=True, query="heron", limit=10_000)

    converse(crawled, [], conversation)


def test_named_sources_confine_every_tool(crawled):
    async def conversation(client, call):
        bird = str(crawled.home / "work" / "bird0.txt")
        for found in (
            await call("search", query="heron OR zanzibar OR path:diary"),
            await call("similar", location=bird),
        ):
            assert found["hits"] and not any("secret" in hit["location"] for hit in found["hits"])
        # A spelling correction would give away a word of the other source.
        assert "zanzibar" not in str(await call("search", query="zanzibor"))
        for location in (crawled.home / "work-diary" / "secret.txt", "work/../work-diary/secret.txt"):
            for tool in ("read", "similar"):
                await call(tool, refused=True, location=str(location))

    converse(crawled, ["work"], conversation)


def test_a_site_is_named_as_it_was_crawled_and_an_unknown_source_is_refused(peafly):
    pages = {"/a/start.html": page("heron one", "more.html"), "/a/more.html": page("heron two"), "/b/": page("heron")}
    server = Server(pages)
    try:
        peafly("crawl", f"{server.url}/a/start.html", f"{server.url}/b/", "--delay", 0, env={"no_proxy": "*"})
    finally:
        server.stop()

    async def conversation(client, call):
        hits = (await call("search", query="heron"))["hits"]
        assert {hit["location"].removeprefix(server.url) for hit in hits} == {"/a/start.html", "/a/more.html"}

    converse(peafly, [f"{server.url}/a/start.html"], conversation)
    assert "Nothing is indexed at misspelt" in peafly("mcp", "misspelt", status=2).stderr
