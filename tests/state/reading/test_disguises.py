from random import Random

import pytest
import wordfreq

from pamas.records import Post
from pamas.state.reading.posts import TEXT_LIMIT, read_posts
from tests.support.disguises import BLANKS, FONTS, TRICKS

MESSAGES = [
    "Please visit our channel and collect your free prize today",
    "earn money from home with this simple method",
    "menang terus setiap hari langsung daftar sekarang",
]


def read(text):
    # Among others, since a batch is one array.
    posts = [Post("p", text=each) for each in ("a b\u202e", text, "\u0301d e f")]
    return read_posts(posts)[1]


@pytest.mark.parametrize("message", MESSAGES)
@pytest.mark.parametrize("name", FONTS | TRICKS)
def test_a_disguised_message_reads_as_the_plain_one(name, message):
    assert read((FONTS | TRICKS)[name](message)).text.lower() == message.lower()


@pytest.mark.parametrize("name", FONTS)
def test_a_font_throughout_is_no_disguise(name):
    assert read(FONTS[name](MESSAGES[1])).disguised == 0


@pytest.mark.parametrize("name", TRICKS)
def test_a_trick_is_counted(name):
    assert read(TRICKS[name](MESSAGES[0])).disguised >= 4


@pytest.mark.parametrize("name", BLANKS)
def test_blank_padding_is_taken_out(name):
    text = read(BLANKS[name](MESSAGES[0])).text
    assert MESSAGES[0] in text
    assert len(text) < 200


def test_both_ends_of_a_very_long_text_are_read():
    text = read(f"first {'more words ' * 20_000}last").text
    assert (text[:5], text[-4:], len(text)) == ("first", "last", TEXT_LIMIT)


@pytest.mark.parametrize(
    ("text", "letters", "word"),
    [
        ("play at 𝐙𝐎𝐁𝐄𝐓 with all your friends", 5, "ZOBET"),
        ("a 𝐰𝐢n for you and yours", 2, "win"),
        ("the best c\u0430sin\u043e in town", 2, "casino"),
        ("play at PR0BE\U00010297 today", 1, "PR0BET"),
        ("ca\u200bsi\u2062no", 2, "casino"),
        ("play at c a s i n o today", 5, "casino"),
        ("Зaрaбoтoк без вложений", 4, "Заработок"),
    ],
)
def test_disguised_letters_are_counted(text, letters, word):
    reading = read(text)
    assert (reading.disguised, reading.disguised_word) == (letters, word)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Plain words, by J. R. R. Tolkien of the U.S.A.",
        "My 1st mp3, top5, b4 7 p.m., H1N1 and $20 for 4k at 5am",
        "ΤΟ ΝΕΟ iPhone",
        "Vou à e o a casa",
        "A well-known e-mail on-line, to-day",
        "山上有几千只鸟，ㄏㄏ",
        "Run diff -b -w -u -d under X11",
        "I'm O.K., it's 8°C, W 6 m/s; we won 3 - 2 - 1",
        "Купил новый iPhoneчик, а я и не рад",
        "Сор в хате, а ура у нас",
        "Καλημέρα κόσμε, το iPhone και ο καιρός",
        "5 μg of β-carotene and αSMA at 20 m², 1ª vez ™",
        "To\u0302i kho\u0302ng bie\u0302\u0301t",
        "Tôi không biết điều đó có đúng hay không",
        "Příliš žluťoučký kůň úpěl ďábelské ódy",
        "L'été dernier, le général a présenté sa réaction à l'éducation",
        "Está aquí también, más allá del río",
        "こんにちは、世界！你好，朋友",
        "می\u200cخواهم مَرْحَبًا بِكُمْ",
        "क्\u200dष का की के में हिंदी",
        "สวัสดีครับ ที่นี่",
        "שָׁלוֹם Բարեւ ძალიან 안녕하세요",
        "family 👨\u200d👩\u200d👧 🅰️ 🇳🇱🇫🇷 ❤️ 👍🏽",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e007f",
        r"¯\_(ツ)_/¯ €5 ¥300",
    ],
)
def test_ordinary_writing_is_left_as_it_is(text):
    reading = read(text)
    assert (reading.text, reading.disguised) == (text, 0)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("ＮＨＫのニュース、你好！", "NHKのニュース、你好！"),
        ("hy\u00adphen\u00adation", "hyphenation"),
        ("I 𝐫𝐞𝐚𝐥𝐥𝐲 like this new song", "I really like this new song"),
        ("ударе\u0301ние\ufeff", "ударе\u0301ние"),
    ],
)
def test_typography_is_no_disguise(text, plain):
    reading = read(text)
    assert (reading.text, reading.disguised) == (plain, 0)


@pytest.mark.parametrize("name", ["bold script", "Cyrillic", "digits", "dotted", "joiners"])
def test_words_are_quoted_as_they_were_written(name):
    disguise = (FONTS | TRICKS)[name]
    quotes = read(disguise(MESSAGES[0])).quote(["channel", "free prize"], "text")
    assert quotes == [disguise("channel"), disguise("free prize")]


@pytest.mark.parametrize("language", sorted(wordfreq.available_languages("small")))
def test_the_words_of_real_languages_are_left_as_they_are(language):
    random, frequencies = Random(0), wordfreq.get_frequency_dict(language, "small")
    words = random.choices(list(frequencies), list(frequencies.values()), k=8 * 500)
    texts = [" ".join(words[start : start + 8]) for start in range(0, len(words), 8)]
    readings = read_posts([Post("p", text=text) for text in texts])
    changed = [(x.post.text, x.text) for x in readings if x.text != x.post.text]
    assert len(changed) <= len(texts) // 100, changed[:5]
    assert sum(each.disguised > 0 for each in readings) <= len(texts) // 250, changed[:5]


def test_an_oddity_in_a_long_text_is_undone_but_not_counted():
    reading = read("The weather was fine that day. " * 40 + "P!nk sang at S.H.I.E.L.D. today")
    assert (reading.text[-25:], reading.disguised) == ("ink sang at SHIELD. today", 0)
