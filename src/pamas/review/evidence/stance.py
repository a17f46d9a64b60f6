"""Whether a post asserts a claim, or only mentions, questions or denies it."""

import re
from math import log
from unicodedata import category

from pamas.review.evidence.encoders import Entailer
from pamas.review.evidence.lexical import terms_of

# Entailment models read "the myth that X" as X, so these words are looked for outright.
_DENIAL = re.compile(
    r"^\W*(?:no|nope|wrong)[,.!:]|(?<!not a )(?<!not )(?<!no )\b(?:"
    r"false(?:ly|hood)?(?! flag)|fake[ds]?(?! news media)|hoax\w*|myths?|debunk\w*|untrue|bogus|"
    r"fact.?check\w*|[md]isinfo\w*|misleading|baseless|unfounded|rumou?rs?|nonsense|rubbish|"
    r"conspiracy theor\w+|urban legend|satire|satirical|photoshop\w*|doctored|fabricat\w+|scam|"
    r"(?:not|\w+n['’]?t) (?:true|real)|no (?:evidence|proof|truth|link)|never (?:happened|said)|"
    r"(?:stop|don['’]?t|do not) (?:shar|spread|forward|believ|fall)\w*|(?:the|a|viral) claims?|"
    r"claim(?:s|ing|ed) that|snopes|politifact|"
    r"fals[oa]s?|bulo|boato|mentira|no es|não|faux|fausse|infox|ne \w+ pas|falsch\w*|nicht|"
    r"kein\w*|bufala|не|фейк\w*|ложь|неправда"
    r")\b|辟谣|谣言|不实|デマ"
)
# A verdict on the claim, which a post may quote in full.
_REBUTTAL = re.compile(
    r"[?？]\W*(?:no|nope|nah|wrong|hardly|not (?:really|so|quite|at all)|of course not)"
    r"\s*(?:[.,!]|$)|"
    r"\b(?:is|are|was|were|['’]s|['’]re) (?:\w+ly |just |all |plain )?"
    r"(?:an? (?:\w+ )?lie|lies|wrong|incorrect|mistaken|made up)\b|"
    r"\b(?:think again|discredited|disproven?|disproved)\b|^\W*is it true\b|(?<!\S)/s\W*$|[❌❎]"
)
_SENTENCE = re.compile(r"[^.!?。！？]+[.!?。！？]*")
_ONLY_QUESTIONS = re.compile(r"(?:[^.!。！]*[?？])[^\w]*")
# The entailment model is trained on a sentence or three.
LONGEST_PREMISE = 600
_MOST_OF_IT = 0.7
_LEAST_CHANCE = 1e-3


def is_copy(text: str, claim: str) -> bool:
    """
    >>> [is_copy(text, "5g causes covid.") for text in ("5G causes COVID!!", "5G causes covid?")]
    [True, False]
    """
    words = _words(text)
    return any(map(str.isalnum, "".join(words))) and words == _words(claim)


def disowns(text: str, claim: str) -> bool:
    """Whether it only asks, or has a word of denial that is not the claim's own.

    >>> disowns("The moon landing was a hoax", "The moon landing was a hoax.")
    False
    >>> disowns("That old myth about the moon landing", "The moon landing was a hoax.")
    True
    """
    denials = set(_DENIAL.findall(text.casefold())) - set(_DENIAL.findall(claim.casefold()))
    return bool(denials or _ONLY_QUESTIONS.fullmatch(text))


def rebuts(text: str, claim: str) -> bool:
    """
    >>> [rebuts(f"5G causes COVID{end}", "5G causes COVID") for end in ("? No.", ". No joke!")]
    [True, False]
    """
    return bool(set(_REBUTTAL.findall(text.casefold())) - set(_REBUTTAL.findall(claim.casefold())))


def support(entailer: Entailer, premise: str, hypothesis: str) -> tuple[float, float]:
    """The logarithms of the chances of entailment and of contradiction."""
    stance = entailer.stance(premise, hypothesis)
    return log(stance.entailment + _LEAST_CHANCE), log(stance.contradiction + _LEAST_CHANCE)


def passage_about(text: str, claim: str) -> str:
    """The sentence that is most like the claim, with its neighbours if it has only part of it."""
    wanted, sentences = set(terms_of(claim)), _SENTENCE.findall(text) or [text]
    shared = [len(wanted.intersection(terms_of(each))) for each in sentences]
    best, reach = shared.index(max(shared)), max(shared) < _MOST_OF_IT * len(wanted)
    return "".join(sentences[max(0, best - reach) : best + reach + 1]).strip()


def _words(text: str) -> list[str]:
    """With their marks, which are vowels in Hindi and Thai."""
    kept = (c if c in "?？" or category(c)[0] in "LMN" else " " for c in text.casefold())
    return re.findall(r"[?？]|[^ ?？]+", "".join(kept))
