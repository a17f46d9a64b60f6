import pytest
from pamas.state.links import links_of

from pamas.records import Post


@pytest.mark.parametrize(
    "url",
    [
        "https://example.org/Sale",
        "HTTP://WWW.Example.ORG/Sale/",
        "example.org/Sale",
        "//example.org/Sale",
        " https://example.org/Sale/ ",
        "https://example.org./Sale",
        "https://example.org:8443/Sale/#top",
        "https://example.com@example.org/Sale",
        "https://ann@example.com:x@example.org/Sale",
    ],
)
def test_spellings_of_one_link_are_the_same_link(url):
    assert links_of(Post("p1", urls=(url,))) == [("example.org", "/Sale")]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://example.org/", [("example.org", "")]),
        ("https://example.org?id=1", [("example.org", "/?id=1")]),
        ("https://example.org/?id=1", [("example.org", "/?id=1")]),
        ("https://example.org/@ann", [("example.org", "/@ann")]),
        ("http://[2001:db8::1]:80/a", [("[2001:db8::1]", "/a")]),
        ("https://", []),
        ("/relative", []),
        ("", []),
    ],
)
def test_a_link_is_a_host_and_what_follows_it(url, expected):
    assert links_of(Post("p1", urls=(url,))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "See https://example.org/a.",
        "(https://example.org/a), he said",
        "'https://example.org/a'",
        "[https://example.org/a]",
        "**[here](https://example.org/a)**",
        '<a href="https://example.org/a">here</a>',
        "看https://example.org/a很好",
    ],
)
def test_the_text_around_a_link_is_not_part_of_it(text):
    assert links_of(Post("p1", text=text)) == [("example.org", "/a")]


def test_hosts_in_a_text_are_read_whole_and_no_further():
    text = "http://example.org's http://bücher.example/a,http://example.com"
    hosts = [host for host, _ in links_of(Post("p1", text=text))]
    assert hosts == ["example.org", "bücher.example", "example.com"]


def test_urls_stand_in_for_the_shortened_links_in_the_text():
    post = Post("p1", text="http://short.example/x", urls=("https://example.org/long",))
    assert links_of(post) == [("example.org", "/long")]
