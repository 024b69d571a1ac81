import gzip
import json
import tracemalloc
import zlib

import pytest

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


@pytest.mark.parametrize(
    ("type", "body", "text"),
    [
        ("text/plain", "naïve €".encode(), "naïve €"),
        ("text/plain", "naïve €".encode("cp1252"), "naïve €"),
        ('text/plain; charset="ISO-8859-1"', "naïve €".encode("cp1252"), "naïve €"),
        ("text/plain; charset=shift_jis", "日本語".encode("shift_jis"), "日本語"),
        ("text/plain; charset=koi8-r", "日本語".encode("utf-16"), "日本語"),
        ("text/plain; charset=utf-16", "日本語".encode("utf-16-le"), "日本語"),
        ("text/html", "<meta charset=koi8-r>да".encode("koi8-r"), "<meta charset=koi8-r>да"),
        ("text/plain; charset=zlib", b"plain", "plain"),
        ("text/plain; charset=unheard-of", b"plain", "plain"),
        ("application/problem+json", b'"\xc3\xa9\xff"', '"é\ufffd"'),
        ("image/svg+xml", b"<svg/>", "<svg/>"),
        ("", b"no type", "no type"),
    ],
)
async def test_charsets_are_honoured(fetch, site, type, body, text):
    assert (await fetch(site.page("/", body, type=type))).text.endswith(f"\n\n{text}")


@pytest.mark.parametrize(
    ("type", "body"),
    [
        ("application/pdf", b"%PDF"),
        ("", b"\x80\x81ab"),
        ("text/plain", b"a\0bc"),
        ("image/png", b"fake"),
    ],
)
async def test_a_binary_body_gives_only_metadata(fetch, site, type, body):
    result = await fetch(site.page("/", body, type=type))
    assert result.text.endswith("[4 bytes of binary data are not shown.]")
    assert not result.images


async def test_an_image_comes_back_only_whole(fetch, site):
    url = site.page("/", PNG, type="image/png")
    assert [image.media_type for image in (await fetch(url)).images] == ["image/png"]
    assert not (await fetch(url, max_bytes=20)).images


@pytest.mark.parametrize(
    ("coding", "body", "expected"),
    [
        ("gzip", gzip.compress(b"hello"), "\n\nhello"),
        ("deflate", zlib.compress(b"hello"), "\n\nhello"),
        ("gzip", b"hello", "compression is corrupt"),
        ("gzip, gzip", gzip.compress(gzip.compress(b"hello")), "not asked for"),
    ],
    ids=["gzip", "deflate", "corrupt", "nested"],
)
async def test_compression(fetch, site, coding, body, expected):
    assert expected in (await fetch(site.page("/", body, content_encoding=coding))).text


async def test_a_bomb_is_never_expanded(fetch, site):
    packer = zlib.compressobj(wbits=31)
    bomb = b"".join(packer.compress(b"a" * 1_000_000) for _ in range(50)) + packer.flush()
    url = site.page("/", bomb, content_encoding="gzip")
    tracemalloc.start()
    try:
        result = await fetch(url, max_bytes=100_000)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert json.loads(result.attachments.metadata_json)["bytes"] == 100_000
    assert peak < 20_000_000


async def test_an_endless_body_is_cut_between_characters_and_hung_up_on(fetch, site):
    async def forever(stream):
        await stream.send_all(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            await stream.send_all("é".encode() * 1000)

    site.routes["/"] = forever
    result = await fetch(site.url, max_bytes=7)
    assert result.text.endswith("only its first 7 bytes were read.]\n\nééé")
    assert json.loads(result.attachments.metadata_json)["truncated"]
    await site.until(lambda: not site.open)


async def test_a_body_that_breaks_off_says_so(fetch, site):
    url = site.hang_up("/", after=b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\nhalf")
    assert (await fetch(url)).text.endswith("the connection was lost.]\n\nhalf")


async def test_a_long_body_is_cut_to_a_page(fetch, site):
    result = await fetch(site.page("/", b"x" * 60_000))
    assert 49_000 < len(result.text.encode()) <= 50_000
    assert result.text.endswith("x\n[output truncated]")
    assert result.output.metadata["truncated"]
