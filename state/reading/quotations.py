"""Tells the words that an author quotes in order to report or deny them from the author's own."""

import re

# An opening mark may be inside the quotation too, so it runs to the last closing one.
_QUOTED = re.compile(
    r"""^[ ]{0,3}(?:>|&gt;).*+|(?<![\w=])["“„«「『](?s:.{12,})["”“»」』](?!\w)""", re.MULTILINE
)
_OPENING_MARK = re.compile('[>&"“„«「『]').search
_CLOSING_MARKS = re.compile('["”»」』]')
# Beyond these it is an article or a letter, whose quotations are part of what it says.
_LONGEST, _LONGEST_OBJECTION, _MOST_MARKS = 4000, 400, 12
_DISOWNING = re.compile(
    r"""(?<!\bnot[ ])(?<!\bno[ ])(?<!n't[ ])(?<!\bnot[ ]a[ ])(?<!n't[ ]a[ ])(?<!\bnever[ ])\b(?:
    spam\w* | scam\w* | phish\w* | fraud\w* | hoax | fake | bogus | debunk\w* | [md]isinformation
    | bots? | mods? | moderators? | report(?:ed|ing)?(?![ ](?:that|by|on|in)\b) | flagg(?:ed|ing)
    | ban | block(?:ed)? | beware | ignore | fall(?:s|ing)?[ ]for | fell[ ]for
    | (?:stop|keeps?)[ ]posting
    | (?:do[ ]not|don'?t|never)[ ](?:click|trust|believe|open|reply) | not[ ]true | false | a[ ]lie
    | estafa | bulo | golpe | arnaque | betrug | truffa | penipu\w* | hoaks | denunci\w+ | signalé
    | gemeldet | lapor\w* | спам\w* | мошенни\w+ | фейк | развод )\b
    | 骗 | 騙 | 谣言 | 举报 | 詐欺 | スパム""",
    re.VERBOSE,
)
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d_]++")
_FEWEST_TO_DISOWN, _FEWEST_TO_COMMENT = 2, 4


def split_quotations(text: str) -> tuple[str, str]:
    """The author's own words and the quoted ones. To quote without objecting is to say it too.

    >>> split_quotations('Mods, this bot says "win cash at my page". Ban it.')
    ('Mods, this bot says . Ban it.', '"win cash at my page"')
    >>> split_quotations('So true: "win cash at my page"')
    ('So true: "win cash at my page"', '')
    """
    if len(text) > _LONGEST or not _OPENING_MARK(text):
        return text, ""
    if quoted := _QUOTED.findall(text):
        own, words = _QUOTED.sub("", text).strip(), "\n".join(quoted)
        is_one_piece = len(_CLOSING_MARKS.findall(words)) <= _MOST_MARKS
        if len(own) <= _LONGEST_OBJECTION and is_one_piece and _objects(own):
            return own, words
    return text, ""


def has_own_say(text: str) -> bool:
    """Whether a post that quotes another does more than pass it on."""
    return _has_words(text, _FEWEST_TO_COMMENT) or bool(_DISOWNING.search(text.lower()))


def _objects(own: str) -> bool:
    return _has_words(own, _FEWEST_TO_DISOWN) and bool(_DISOWNING.search(own.lower()))


def _has_words(text: str, count: int) -> bool:
    return len(_WORD.findall(text, 0, 1000)) >= count
