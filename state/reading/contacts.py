"""Finds the ways in which a text asks to be reached: phone, handle, e-mail or wallet."""

import re
from collections.abc import Iterator

from pamas.state.reading.signs import BETWEEN_DIGITS, DIGITS, HANDLE, MAIL, MESSENGER, MESSENGERS

_AT = r"@| ?[\[({] ?(?:at|@) ?[\])}] ?| (?:@|at) (?=(?:\w{0,20}mail|yahoo|outlook)(?: dot |\.))"
_DOT = r"\.| ?[\[({] ?(?:dot|\.) ?[\])}] ?| dot "
_MAIL = re.compile(
    rf"(?<![\w.+@-])([\w.+-]{{1,64}}+)(?:{_AT})([\w-]{{1,63}}+(?:(?:{_DOT})[\w-]{{1,63}}+){{1,5}}+)",
    re.IGNORECASE | re.ASCII,
)
_ANY_AT = re.compile(_AT, re.IGNORECASE)
_ANY_DOT = re.compile(_DOT, re.IGNORECASE)
_HANDLE = re.compile(r"@(?<![a-zA-Z0-9_]@)[a-zA-Z0-9_][\w.-]{0,63}+(?:@[\w.-]{1,100}+)?", re.ASCII)
_ADDRESSEES = re.compile(r"(?:\W*+(?:RT\b|(?<=@)[\w.@-]++))*+")
_NAMED_HANDLE = re.compile(
    rf"(?:\b(?:{MESSENGERS})\b|微信)(?: id|号|://resolve\?domain)?"
    r" ?([:：=]?) ?([a-z][\w.-]{3,40}+)",
    re.IGNORECASE | re.ASCII,
)
# It does not take in a "24/7" or a "100%" that follows it.
_NUMBER = re.compile(
    rf"(?=[+(\d])(?<![\d$€£#=/_])(?<!\d[,.:])[+(]{{0,2}}\d"
    rf"(?:(?! \d{{1,3}}[%/,:]){BETWEEN_DIGITS}{{0,3}}\d){{7,}}+(?![a-zA-Z%]|:\d)"
)
# A space ends a number whose groups are joined by hyphens, and so does its eleventh digit after +1.
_WHOLE_NUMBER = re.compile(r"\+1(?:\D*+\d){10}\b|.*-\d{4}(?= [ \d]*+$)|.*").match
_NOT_A_PHONE = re.compile(
    r"\d{4}[./-]\d\d?[./-]\d\d?\b|\d\d?[./-]\d\d?[./-](?:19|20)\d\d\b|\d++\.\d++(?:$| )"
    r"|(?:\d{1,3}\.){3}\d{1,3}$|(?:(?:19|20)\d\d\W*+)++$|\d\d? 20\d\d "
)
_SHAPED_AS_A_PHONE = re.compile(
    r"[+(0]|(?:1[ .-])?\d{3}\W\d{3}[^\w ]\d{4}$|1[ -]8\d\d\b|1[3-9]\d{9}$"
)
_BEFORE_A_PHONE = re.compile(
    r"\b(?:call|phone|tele?|telp|fax|sms|text|whats ?app|wa|viber|signal|contact|hubungi|hp)\b"
    r"|电话|手机|微信|qq",
    re.IGNORECASE | re.ASCII,
)
_WALLET = re.compile(
    r"\b(?=\w{26})(?:0x[0-9a-fA-F]{40}|(?:bc|ltc)1[ac-hj-np-z02-9]{25,87}"
    r"|(?=\w*[a-z])(?=\w*[A-Z])(?:[13DLMTr][1-9A-HJ-NP-Za-km-z]{25,34}|[1-9A-HJ-NP-Za-km-z]{43,44}))\b"
)
# Whoever names more accounts than this wants their attention, and is not one of them.
_MOST_NAMED = 3
# The country's code and the trunk's zero may be left out, so these digits tell a number.
_TELLING_DIGITS = 9

# Its owner, which is the same for every way of writing it; how it was written; and whether it is
# sure, unlike what may as well be a quantity, or somebody who is only addressed.
Contact = tuple[str, str, bool]


def phone_owner(number: str) -> str:
    digits = [str(int(each)) for each in number if each.isdecimal()]
    return "+" + "".join(digits[-_TELLING_DIGITS:])


def find_contacts(text: str, signs: int) -> tuple[list[Contact], int]:
    """Its contacts, and how many accounts it mentions. Links must have been taken out.

    >>> text = "@ann ask @Bob_7, x (at) mail.org or +1 (202) 555-0147"
    >>> found, mentions = find_contacts(text, HANDLE | MAIL | DIGITS)
    >>> [owner for owner, _, is_sure in found if is_sure], mentions
    (['@bob_7', 'x@mail.org', '+025550147'], 2)
    """
    contacts: list[Contact] = []
    mentions = 0
    if signs & HANDLE and (handles := _HANDLE.findall(text)):
        mentions = len(set(map(str.lower, handles)))
        addressed = len(_HANDLE.findall(_ADDRESSEES.match(text)[0]))  # type: ignore[index]
        handles = [each.rstrip(".-") for each in handles]
        named = dict.fromkeys(handles[addressed:])
        for each in named:
            contacts.append((each.lower(), each, len(named) <= _MOST_NAMED))
        for each in handles[:addressed]:
            contacts.append((each.lower(), each, False))
    if signs & MESSENGER:
        contacts += _named_handles(text)
    if signs & MAIL:
        contacts += _addresses(text)
    if signs & DIGITS:
        contacts += _phones(text)
        contacts += [(f"${each.lower()}", each, True) for each in _WALLET.findall(text)]
    return contacts, mentions


def _named_handles(text: str) -> Iterator[Contact]:
    for colon, written in _NAMED_HANDLE.findall(text):
        name = written.rstrip(".-")
        is_no_word = "_" in name or name[-1].isdigit()
        if colon or is_no_word:
            yield f"@{name.lower()}", name, is_no_word


def _addresses(text: str) -> Iterator[Contact]:
    first = _ANY_AT.search(text)
    for found in _MAIL.finditer(text, max(0, first.start() - 64)) if first else ():
        name, host = found[1].lower().partition("+")[0], _ANY_DOT.sub(".", found[2]).lower()
        if host.rpartition(".")[2].isalpha():
            yield f"{name.replace('.', '')}@{host}", found[0], True


def _phones(text: str) -> Iterator[Contact]:
    for found in _NUMBER.finditer(text):
        number, start = _WHOLE_NUMBER(found[0])[0], found.start()  # type: ignore[index]
        digits = "".join(filter(str.isdigit, number))
        if len(digits) > 15 or len(set(digits)) < 3 or _NOT_A_PHONE.match(number):
            continue
        is_shaped = len(digits) >= _TELLING_DIGITS and _SHAPED_AS_A_PHONE.match(number)
        is_sure = is_shaped or _BEFORE_A_PHONE.search(text, max(0, start - 24), start)
        if text[start - 1 : start].isascii() and text[start - 1 : start].isalpha():
            # Otherwise it is the end of a code.
            is_sure = _BEFORE_A_PHONE.search(text[max(0, start - 9) : start])
        yield phone_owner(digits), number, bool(is_sure)
        if number.count(" ") > 1 and len(digits) > _TELLING_DIGITS + 2:
            shorter = number.rpartition(" ")[0]
            yield phone_owner(shorter), shorter, False
