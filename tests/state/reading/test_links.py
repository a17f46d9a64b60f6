from random import Random

import pytest

from pamas.records import Post
from pamas.state.reading.posts import MOST_FOUND, read_posts


def read(text=None, **fields):
    return read_posts([Post("p1", text=text, **fields)])[0]


def links_of(post):
    return [(link.host, link.path) for link in read_posts([post])[0].links]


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
    post = Post("p1", text="http://t.co/x example.org/lo...", urls=("https://example.org/long",))
    assert links_of(post) == [("example.org", "/long")]


def test_urls_do_not_hide_other_links_in_the_text():
    reading = read("lotto.example/win", urls=("https://example.org/long",))
    assert list(reading.owners) == ["example.org", "lotto.example"]


@pytest.mark.parametrize(
    "written",
    [
        "lottoking.net",
        "LottoKing.NET/win",
        "www.lottoking.net",
        "...lottoking.net!",
        "lottoking[.]net",
        "lottoking (.) net",
        "lottoking{dot}net/win",
        "lottoking DOT net",
        "lottoking . net",
        "lottoking .net",
        "lottoking. net",
        "lottoking。net",
        "lottoking.net:443/a",
        "_lottoking.net_",
        "lottoking,net",
        "lottoking-dot-net",
        "https://lottoking.net.Thanks",
        "https://aa.bb.cc.dd.ee.ff.en.wikipedia.org.lottoking.net/x",
        f"https://{'ab.' * 200}lottoking.net/x",
        "lottoking\\.net",
        "hxxps://lottoking[.]net/a",
        "https[://]lottoking.net",
        "https://lotto\u200bking.net/a",
        "https://%6Cottoking.net/a",
        "https://new.deals.lottoking.net:8443/a",
        "https://example.org@lottoking.net/a",
        "ｌｏｔｔｏｋｉｎｇ．ｎｅｔ",
        "𝐥𝐨𝐭𝐭𝐨𝐤𝐢𝐧𝐠.𝐧𝐞𝐭",
        "l o t t o k i n g . n e t",
        "https://www.google.com/url?q=https%3A%2F%2Flottoking.net%2Fa&sa=D",
        "https://l.facebook.com/l.php?u=https://lottoking.net/",
        "https://web.archive.org/web/2020/https://lottoking.net/",
    ],
)
def test_a_respelt_link_has_the_same_owner(written):
    reading = read(f"Look here {written} today")
    assert list(reading.owners) == ["lottoking.net"]
    assert "lotto" not in reading.text.lower()


@pytest.mark.parametrize(
    "text",
    ["Great.It works", "I love.you all", "see notes.md and run.sh", "the dot com bubble", "v1.2.3"],
)
def test_a_missing_space_or_a_file_is_no_link(text):
    reading = read(text)
    assert (reading.links, reading.owners, reading.text) == ([], {}, text)


@pytest.mark.parametrize(
    ("one", "same", "other"),
    [
        ("ann.co.uk/a", "shop.ann.co.uk/b", "bob.co.uk/a"),
        ("ann.com.br", "www.ann.com.br/b", "bob.com.br"),
        ("ann.netlify.app/a", "ann.netlify.app/b", "bob.netlify.app/a"),
        ("ann.wordpress.com/a", "ann.wordpress.com/b", "bob.wordpress.com/a"),
        ("ann.blogspot.co.id/a", "ann.blogspot.co.id/b", "bob.blogspot.co.id/a"),
        ("tinyurl.com/a1", "tinyurl.com/a1?utm_source=x", "tinyurl.com/b2"),
        ("qz.to/Ab12x", "qz.to/Ab12x", "qz.to/Cd34y"),
        ("t.me/ann_x", "telegram.me/s/Ann_X/12", "t.me/bob_x"),
        ("t.me/joinchat/AAA", "t.me/joinchat/AAA", "t.me/joinchat/BBB"),
        ("discord.com/invite/aa", "discord.com/invite/aa?x=1", "discord.com/invite/bb"),
        ("wa.me/12025550147", "api.whatsapp.com/send?phone=12025550147", "wa.me/12025550148"),
        ("youtube.com/watch?v=a", "m.youtube.com/watch?t=3&v=a", "youtube.com/watch?v=b"),
        (
            "sites.google.com/view/annlee/x",
            "sites.google.com/view/annlee/y",
            "sites.google.com/view/bobday/x",
        ),
        (
            "drive.google.com/drive/folders/Ax1",
            "drive.google.com/drive/folders/Ax1?usp=x",
            "drive.google.com/drive/folders/Bx2",
        ),
        ("dropbox.com/scl/fi/Ax1/a", "dropbox.com/scl/fi/Ax1/b", "dropbox.com/scl/fi/Bx2/a"),
        (
            "facebook.com/story.php?id=1",
            "facebook.com/story.php?x=2&id=1",
            "facebook.com/story.php?id=2",
        ),
        ("unlisted.example/x7Kp2", "unlisted.example/x7Kp2", "unlisted.example/q9Rt4"),
        ("t.me/ann_x", "ann_x.t.me", "bob_x.t.me"),
        ("social.example/@ann/1", "social.example/@ann/2", "social.example/@bob/1"),
    ],
)
def test_each_tenant_answers_for_itself(one, same, other):
    one, same, other = (set(read(f"https://{each}").owners) for each in (one, same, other))
    assert len(one) == len(other) == 1
    assert one == same != other


@pytest.mark.parametrize("host", ["co.uk", "github.io", "bit.ly", "youtube.com"])
def test_a_shared_host_itself_is_nobodys(host):
    reading = read(f"https://{host}/")
    assert (len(reading.links), reading.owners) == (1, {})


def test_an_unknown_site_still_answers_for_a_link_that_names_another():
    reading = read("https://lottoking.net/?from=https://example.org/a")
    assert list(reading.owners) == ["lottoking.net", "example.org"]


def test_a_look_alike_host_is_not_only_the_site_that_it_imitates():
    assert set(read("https://ex\u0430mple.org/login").owners) == {"example.org", "ex\u0430mple.org"}


@pytest.mark.parametrize("place", [0, 2 * MOST_FOUND])
def test_a_link_at_either_end_of_many_counts(place):
    links = [f"https://site{number}.example/a" for number in range(2 * MOST_FOUND)]
    links.insert(place, "https://lottoking.net/a")
    assert "lottoking.net" in read(" ".join(links)).owners
    assert "lottoking.net" in read(urls=tuple(links)).owners


@pytest.mark.parametrize(
    ("link", "owner"),
    [
        ("https://t.me/ann_x?u=https://example.org/", "@ann_x"),
        ("https://bit.ly/a1b2?u=https://example.org/", "bit.ly/a1b2"),
        ("https://google.com/url?x=https://example.org&q=https://lottoking.net", "lottoking.net"),
        ("https://example.org/a " * 500 + "lottoking.net " + "example.org " * 500, "lottoking.net"),
        ("bit . ly / a1b2", "bit.ly/a1b2"),
        ("http://[2001:db8::1]/a", "[2001:db8::1]"),
        ("192.0.2.7/win", "192.0.2.7"),
    ],
)
def test_a_link_is_not_lost_beside_others_or_in_an_odd_form(link, owner):
    assert owner in read(link).owners


@pytest.mark.parametrize("seed", range(5))
def test_any_host_is_read_as_text_that_can_be_stored_and_shown(seed):
    random, pieces = Random(seed), ["xn--", "ib9b", "%00", "%ed%a0%80", "%2f", "%20", "%", ".", "-"]
    pieces += ["a", "9", "zz", "99999", "@", ":", "[", "]", "é", "。", "\u2100"]
    for _ in range(1000):
        url = "https://" + "".join(random.choices(pieces, k=random.randint(1, 7))) + ".com/a"
        for reading in read(url), read(urls=(url,)):
            assert all(each.isprintable() and " " not in each for each in reading.every_owner), url


@pytest.mark.parametrize("site", ["amazon.top", "google.github.io", "blogspot.xyz"])
def test_a_site_that_borrows_a_platforms_name_is_not_shared(site):
    assert list(read(f"https://login.{site}/account/a").owners) == [site]


@pytest.mark.parametrize(
    "text",
    ["http:// prize dot net/a", "(at) http://prize.net/a or win.com", "(at)hxxp://prize.net/a"],
)
def test_a_scheme_makes_a_link_whatever_is_around_it(text):
    reading = read(text)
    assert "prize.net" in reading.owners
    assert reading.text.count("://") == len(reading.links)
