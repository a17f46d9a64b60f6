"""Tells the words that an author quotes in order to report or deny them from the author's own."""

import re

_MARKS = {'"“„': '["”“]', "'‘": "['’]", "«»": "[»«]", "「『": "[」』]"}
_PAIRS = [(mark, closing) for marks, closing in _MARKS.items() for mark in marks]
_PAIRS += [("&quot;", "&quot;"), ("```", "```"), ("<blockquote>", "</blockquote>")]
# Each choice begins with a plain character, which makes a search several times as quick.
_LINES = ">(?<=^>).*+", "&gt;(?<=^&gt;).*+", " (?<=^ ) {0,2}(?:>|&gt;).*+"
# Marks may be inside the quotation too, so it runs to the last closing one.
_MARKED = [rf"{a}(?<![a-zA-Z0-9=]{a})(?s:.{{12,}}){b}(?![a-zA-Z0-9])" for a, b in _PAIRS]
_QUOTED = re.compile("|".join([*_LINES, *_MARKED]), re.MULTILINE)
_OPENING_MARKS = re.compile(r""">|"|“|„|«|»|‘|「|『|'(?<!\w')|&gt;|&quot;|```""")
# Beyond these it is an article or a letter, whose quotations are part of what it says.
_LONGEST, _LONGEST_OBJECTION, _MOST_MARKS = 4000, 400, 24

_OBJECTION = re.compile(
    r"""\b(?: spam\w* | scam\w* | phish\w* | fraud\w* | hoax | bogus | debunk\w* | [md]isinformation
    | reported(?![ ](?:that|by|on|in)\b) | flagged | beware | (?:fall(?:s|ing)?|fell)[ ]for
    | (?:stop|keeps?)[ ](?:posting|sending)
    | (?:remove|delete|ban|block|report(?:ing)?|ignore)[ ](?:this|that|these|it|him|her|them)
    | (?:is|'s|are|looks)[ ](?:a[ ])?(?:fake|false|bot|lie) | (?:is[ ]not|isn'?t|'s[ ]not)[ ]true
    | (?:do[ ]not|don'?t|never)[ ](?:click|trust|believe|open|reply)
    | estafa | bulo | golpe | arnaque | betrug | truffa | penipu\w* | hoaks | denunci\w+ | signalé
    | gemeldet | lapor\w* | спам\w* | мошенни\w+ | фейк | развод )\b
    | 骗 | 騙 | 谣言 | 举报 | 詐欺 | スパム""",
    re.VERBOSE,
)
# Spammers say that they are none, or apologise.
_DISCLAIMER = re.compile(
    r"""(?: \b(?: not | no | never | zero | 0%? | without | sorry | pardon | excuse | apolog\w+
    | aint | isnt | bukan | kein | pas | не ) | n't ) (?: [ ]\w+ ){0,3}? [ ]
    (?: spam | scam | fraud | fake | estafa | golpe | arnaque | betrug | penipu | спам | развод )
    | (?: spam | scam ) [ -] free | 不是骗""",
    re.VERBOSE,
)
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d_]++")
_FEWEST_TO_COMMENT = 4


def split_quotations(text: str) -> tuple[str, str] | None:
    """The author's own words and the quoted ones. To quote without objecting is to say it too.

    >>> split_quotations('Mods, this bot says "win cash at my page". Ban it.')
    ('Mods, this bot says . Ban it.', '"win cash at my page"')
    >>> split_quotations('Sorry for the spam: "win cash at my page"')
    """
    if len(text) > _LONGEST or not 0 < len(_OPENING_MARKS.findall(text)) <= _MOST_MARKS:
        return None
    if quoted := _QUOTED.findall(text):
        own = _QUOTED.sub("", text).strip()
        if len(own) <= _LONGEST_OBJECTION and _objects(own):
            return own, "\n".join(quoted)
    return None


def has_own_say(text: str) -> bool:
    """Whether a post that quotes another does more than pass it on."""
    start = text[:_LONGEST_OBJECTION]
    return len(_WORD.findall(start)) >= _FEWEST_TO_COMMENT or _objects(start)


def _objects(own: str) -> bool:
    own = own.lower().replace("’", "'")
    return bool(_OBJECTION.search(own)) and not _DISCLAIMER.search(own)
