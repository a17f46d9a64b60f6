"""Tells whether a fact-checker's rating, which is free text, clearly says "false"."""

import re
import unicodedata

_LONGEST = 300
_VERDICTS = """
    false, fake, hoax, scam, fabricated, incorrect, untrue, not true, wrong, bogus, made up,
    debunked, miscaptioned, misattributed, incorrect attribution, altered, doctored, manipulated,
    photoshopped, ai generated, deepfake, pants on fire, pants fire, four pinocchios, 4 pinocchios,
    falso, falsa, bulo, mentira, e falso, es falso, errado, montagem, montaje, bufala,
    notizia falsa, faux, fausse, c'est faux, infox, intox, falsch, fälschung, frei erfunden,
    manipuliert, onwaar, nep, vals, falskt, falsk, fałsz, nieprawda, nepravda, netačno, lažno,
    fals, yanlış, salah, hoaks, palsu, ложь, фейк, неправда, ψευδές, خطأ, زائف, كاذب, نادرست,
    गलत, झूठ, फर्जी, 错误, 錯誤, 谣言, 誤り, 거짓
"""
_CLAUSE_END = re.compile(r"[.,:;!(\n–—。]|\s-+\s")
_HEADING = re.compile(r"\W*(our )?(rating|verdict|fact[ -]?check) ?:")
# What follows the verdict may take it back.
_HEDGE = re.compile(r"\W*(but|or|in part|partly|partially|half|(mostly )?true|maybe|probably)\b")


def _folded(text: str) -> str:
    """Without case or accents; the Turkish dotless i becomes an i."""
    letters = unicodedata.normalize("NFKD", text.casefold().replace("ı", "i").replace("’", "'"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


_FALSE = re.compile(
    r"[^\w?¿]*(?:(?:this|that|it|this claim|the claim)(?: is|'s) (?:an? )?)?"
    r"(?:(?:mostly|completely|totally|entirely|digitally) )?"
    rf"(?:{'|'.join(_folded(each.strip()) for each in _VERDICTS.split(','))})"
    r"(?: (?:news|claim|information|content|quote|photo|image|video|media|and misleading))?"
    r"[^\w?]*"
)
_TRUE = re.compile(r"\W*(?:mostly[ -])?(?:true|correct|accurate)[^\w?]*")


def is_false(rating: str | None) -> bool:
    """The rating's first clause must be a known word for false, and nothing else.

    >>> [is_false(each) for each in ("Pants on Fire!", "False. It is from 2015", "Partly false")]
    [True, True, False]
    """
    text = _folded((rating or "")[:_LONGEST]).strip()
    if heading := _HEADING.match(text):
        text = text[heading.end() :]
    verdict, *rest = _CLAUSE_END.split(text, maxsplit=1)
    verdict = re.sub(r"[\s_-]+", " ", verdict)
    verdict = re.sub(r"\b(photo|image) ?/ ?video\b", "photo", verdict)
    is_hedged = any(map(_HEDGE.match, rest))
    return not is_hedged and all(map(_FALSE.fullmatch, verdict.split("/")))


def is_true(rating: str | None) -> bool:
    """In English.

    >>> [is_true(each) for each in ("Mostly True", "Correct.", "Half true", "True or false?")]
    [True, True, False, False]
    """
    return bool(_TRUE.fullmatch(_folded((rating or "")[:_LONGEST])))
