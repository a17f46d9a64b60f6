import pytest
from pamas.state.disguise import disguised_letters

from pamas.state.tokens import Texts


def count(text):
    # Among others, since a batch is one array.
    return disguised_letters(Texts(["a b c", text, "d e f"])).tolist()[1]


@pytest.mark.parametrize(
    ("text", "letters"),
    [
        ("𝐰𝐢𝐧 now", 3),
        ("ⓦⓘⓝ now", 3),
        ("🅆🄸🄽 now", 3),
        ("ｗｉｎ now", 3),
        ("ᴡᴏᴡ", 3),
        ("c\u0430sin\u043e", 2),
        ("ca\u200bsi\u2062no", 2),
        ("w\u035f\u035fi\u035f\u035fn", 2),
        ("play at c a s i n o today", 6),
        ("c.a.s.i.n.o.s", 7),
    ],
)
def test_disguised_letters_are_counted(text, letters):
    assert count(text) == letters


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Plain words, by J. R. R. Tolkien of the U.S.A.",
        "Купил новый iPhoneчик, очень рад",
        "Καλημέρα κόσμε",
        "5 μg of β-carotene and αSMA",
        "Vie\u0323\u0302t Nam, cafe\u0301, İstanbul",
        "ＮＨＫのニュース、你好！",
        "می\u200cخواهم क्\u200dष",
        "family 👨\u200d👩\u200d👧 🅰️ 🇳🇱",
        "hy\u00adphen\u00adation",
    ],
)
def test_ordinary_writing_has_none(text):
    assert count(text) == 0
