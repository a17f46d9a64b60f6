"""Texts that are made to be slow to read."""

from random import Random

from pamas import Account, Post

# Each is repeated, and each begins something that a reader might follow to the end of the text.
PIECES = [
    *("\u0301", "\u0316\u0301", "a\u0310\u0310", "\u200b", " ", "\n", "a", "1", "!", "😀\u200d"),
    *("a ", "a.", "a. ", "a-", "1 ", "1.", "1-", "(1", "a@", "@a ", "@", "a[.]", "a dot ", "a . "),
    *("a.com ", "a.com/", "http://", "http://a.b/?u=", "https://a@", "xn--", "www.", "a (at) "),
    *('"', '" a ', "> a\n", "“a", "<", "<a ", "&#", "ig:", "fr33 ", "4", "a1", "$", "0x", "+1 "),
    *("аa ", "аa", "éa ", "é", "𝐚", "𝐚 b", "🇦 ", "\u202ea", "。a", "字", "ا\u200c", "ᗩ", "a b  "),
]
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
# Different words each time, so that nothing can be looked up twice.
WORDS = {
    "plain": lambda word: f"{word} ",
    "spaced": lambda word: " ".join(word) + " ",
    "spaced in twos": lambda word: f"{' '.join(word[:4])} {word[4:6]} ",
    "dotted": lambda word: ".".join(word[:3]) + " ",
    "digits": lambda word: f"{word[:2]}1{word[2]}1 fr33 ",
    "look-alikes": lambda word: f"{word[:3]}\u0430 ",
    "accents": lambda word: f"{word[:3]}é ",
    "everything": lambda word: f"{word[0]}\u200b1\u0430é {' '.join(word[1:4])} ",
    "split": lambda word: f"{word[:2]}.{word[2:5]} ch.eck vi.deo ",
    "links": lambda word: f"{word[:4]}.com ",
    "doubtful links": lambda word: f"{word[:3]}.is ",
    "handles": lambda word: f"@{word[:3]} ",
    "addresses": lambda word: f"{word[:3]}@a.bc ",
}


def repeated(piece, length):
    return piece * (length // len(piece))


def of_words(kind, length, seed=0):
    random, parts, size = Random(seed), [], 0
    while size < length:
        parts.append(WORDS[kind]("".join(random.choices(_LETTERS, k=7))))
        size += len(parts[-1])
    return "".join(parts)[:length]


def mixture(length, seed):
    random = Random(seed)
    pieces = random.sample(PIECES, random.randint(2, 6))
    return "".join(random.choices(pieces, k=length))[:length]


def post_full_of(text, post_id="hard"):
    """With the text in every field."""
    other = text[:50_000]
    author = Account(name=other, bio=other)
    others = {"title": other, "attached_text": other, "quoted_text": other}
    return Post(post_id, "a", text=text, author=author, **others)


URLS = {
    "encoded hosts": lambda n: "https://" + "xn--bcher-kva." * 32 + f"site{n}.example/a",
    "long queries": lambda n: f"https://site{n}.example/?" + "&".join("abcdefghij" * 45),
    "nested": lambda n: f"https://site{n}.example/" + "?u=https://bit.ly/a" * 45,
    "deep paths": lambda n: "https://google.com" + "/drive" * 150 + f"/{n}x",
}
