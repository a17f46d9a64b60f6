import pytest

from pamas.records import Account, Post
from pamas.state.reading.posts import read_posts


def read(text=None, **fields):
    return read_posts([Post("p1", text=text, **fields)])[0]


@pytest.mark.parametrize(
    "ways",
    [
        [
            "+1 202 555 0147",
            "(202) 555-0147",
            "202-555-0147 24 hours a day",
            "call 2025550147",
            "WhatsApp: 1.202.555.0147",
            "+1 2 0 2 5 5 5 0 1 4 7",
            "＋１ ２０２ ５５５ ０１４７",
            "wa.me/12025550147",
            "WhatsApp:12025550147",
            "tel:2025550147",
            "WA12025550147",
            "+1\u2011202\u2011555\u20110147",
            "202/555/0147",
            "+1 202 555 0147 24/7",
            "+1 202 555 0147 365",
            "+١ ٢٠٢ ٥٥٥ ٠١٤٧",
        ],
        ["+44 7700 900123", "07700 900123", "0044 7700900123", "+44 7700 900123 100% legit"],
        [
            "@Profit_Ann7",
            "@profit_ann7.",
            "telegram: profit_ann7",
            "t.me/profit_ann7",
            "telegram profit_ann7",
            "加微信profit_ann7",
        ],
        [
            "ann.lee@gmail.com",
            "AnnLee+x@gmail.com",
            "annlee (at) gmail (dot) com",
            "annlee at gmail dot com",
        ],
        [
            "0x52908400098527886E0F7030069857D2E4169EE7",
            "0x" + "52908400098527886e0f7030069857d2e4169ee7",
        ],
        ["1BvBMSEYstWetqTFn5Au4m4GFg7xJaNVN2"],
        ["bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4"],
    ],
)
def test_every_way_of_writing_a_contact_has_one_owner(ways):
    owners = {tuple(read(f"Just ask {way} now").owners) for way in ways}
    assert [len(each) for each in owners] == [1]


@pytest.mark.parametrize(
    "text",
    [
        "2,124,821,694 views, or 2124821694",
        "On 2024-12-31 10:00, or 31.12.2024",
        "from 1998 - 2004 at 192.168.10.100",
        "pi is 3.14159265358 and it cost $1234567890",
        "@ann @bob thanks",
        "RT @ann: hello",
        "meet me at noon. Instagram: beautiful pictures",
    ],
)
def test_quantities_dates_and_addressees_are_no_contacts(text):
    reading = read(text)
    assert (reading.contacts, reading.owners) == ([], {})


def test_those_mentioned_in_a_crowd_are_counted_but_do_not_answer_for_the_post():
    reading = read("Hello " + " ".join(f"@user{n}@social.example" for n in range(25)))
    assert (reading.mentions, reading.owners, reading.links) == (25, {}, [])
    assert read("Hello @ann", mentions=("a", "b", "c")).mentions == 3


def test_a_profiles_contacts_are_kept_apart():
    reading = read("Hello", author=Account(name="Call +1 202 555 0147", bio="lottoking.net"))
    assert list(reading.profile_owners.values()) == ["+1 202 555 0147", "lottoking.net"]
    assert (reading.owners, reading.links, reading.contacts) == ({}, [], [])
