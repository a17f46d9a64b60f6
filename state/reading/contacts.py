"""Finds the ways in which a text asks to be reached: phone, handle, e-mail or wallet."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_AT = r"@| ?[\[({] ?(?:at|@) ?[\])}] ?| (?:@|at) (?=(?:\w{0,20}mail|yahoo|outlook)(?: dot |\.))"
_DOT = r"\.| ?[\[({] ?(?:dot|\.) ?[\])}] ?| dot "
_MAIL = re.compile(
    rf"(?<![\w.+@-])([\w.+-]{{1,64}}+)(?:{_AT})([\w-]{{1,63}}+(?:(?:{_DOT})[\w-]{{1,63}}+){{1,5}}+)",
    re.IGNORECASE | re.ASCII,
)
_MAY_HAVE_MAIL = re.compile(r"\w@|[\[({] ?(?:at|@)|(?:mail|yahoo|outlook)[ .]").search
_ANY_DOT = re.compile(_DOT, re.IGNORECASE)
_HANDLE = re.compile(r"@(?<![a-zA-Z0-9_]@)[a-zA-Z0-9_][\w.-]{0,63}+(?:@[\w.-]{1,100}+)?", re.ASCII)
_ADDRESSEES = re.compile(r"(?:\W*+(?:RT\b|(?<=@)[\w.@-]++))*+")
_MESSENGER = (
    r"\b(?:telegram|tg|wechat|snapchat|snap|instagram|insta|ig|kik|skype|discord|vx)\b|微信"
)
_NAMES_A_MESSENGER = re.compile("tele|tg|chat|snap|insta|ig[ :]|kik|skype|discord|vx|微信").search
_NAMED_HANDLE = re.compile(
    rf"(?:{_MESSENGER})(?: id|号|://resolve\?domain)? ?([:：=]?) ?([a-z][\w.-]{{3,40}}+)",
    re.IGNORECASE | re.ASCII,
)
_BETWEEN_DIGITS = "[ ()./\u2010-\u2015\u2212-]{0,3}"
# A number, or a wallet's address, which always has a digit.
_HAS_DIGITS = re.compile(rf"\d(?:(?:{_BETWEEN_DIGITS}\d){{7}}|[a-zA-Z0-9]{{9}})").search
# It does not take in a "24/7" or a "100%" that follows it.
_NUMBER = re.compile(
    rf"(?<![\d$€£#=/_])(?<!\d[,.:])[+(]{{0,2}}\d"
    rf"(?:(?! \d{{1,3}}[%/,:]){_BETWEEN_DIGITS}\d){{7,}}+(?![a-zA-Z%]|:\d)"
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
    r"\b(?:0x[0-9a-fA-F]{40}|(?:bc|ltc)1[ac-hj-np-z02-9]{25,87}"
    r"|(?=\w*[a-z])(?=\w*[A-Z])(?:[13DLMTr][1-9A-HJ-NP-Za-km-z]{25,34}|[1-9A-HJ-NP-Za-km-z]{43,44}))\b"
)
# Whoever names more accounts than this wants their attention, and is not one of them.
_MOST_NAMED = 3
# The country's code and the trunk's zero may be left out, so these digits tell a number.
_TELLING_DIGITS = 9


class Contact(NamedTuple):
    # The same for every way of writing it.
    owner: str
    written: str
    # False for what may as well be a quantity, or somebody who is only addressed.
    is_sure: bool = True


def phone_owner(number: str) -> str:
    digits = [str(int(each)) for each in number if each.isdecimal()]
    return "+" + "".join(digits[-_TELLING_DIGITS:])


def find_contacts(text: str) -> tuple[list[Contact], int]:
    """Its contacts, and how many accounts it mentions. Links must have been taken out.

    >>> found, mentions = find_contacts("@ann ask @Bob_7, x (at) mail.org or +1 (202) 555-0147")
    >>> [each.owner for each in found if each.is_sure], mentions
    (['@bob_7', 'x@mail.org', '+025550147'], 2)
    """
    contacts: list[Contact] = []
    mentions = 0
    if "@" in text and (handles := list(_HANDLE.finditer(text))):
        mentions = len({each[0].lower() for each in handles})
        addressed = _ADDRESSEES.match(text).end()  # type: ignore[union-attr]  # it always matches
        named = dict.fromkeys(x[0].rstrip(".-") for x in handles if x.start() >= addressed)
        contacts += [Contact(each.lower(), each, len(named) <= _MOST_NAMED) for each in named]
        addressees = (x[0].rstrip(".-") for x in handles if x.start() < addressed)
        contacts += [Contact(each.lower(), each, False) for each in addressees]
    if _NAMES_A_MESSENGER(text.lower()):
        contacts += _named_handles(text)
    if _MAY_HAVE_MAIL(text):
        contacts += _addresses(text)
    if _HAS_DIGITS(text):
        contacts += _phones(text)
        contacts += [Contact(f"${each.lower()}", each) for each in _WALLET.findall(text)]
    return contacts, mentions


def _named_handles(text: str) -> Iterator[Contact]:
    for colon, written in _NAMED_HANDLE.findall(text):
        name = written.rstrip(".-")
        is_no_word = "_" in name or name[-1].isdigit()
        if colon or is_no_word:
            yield Contact(f"@{name.lower()}", name, is_no_word)


def _addresses(text: str) -> Iterator[Contact]:
    for found in _MAIL.finditer(text):
        name, host = found[1].lower().partition("+")[0], _ANY_DOT.sub(".", found[2]).lower()
        if host.rpartition(".")[2].isalpha():
            yield Contact(f"{name.replace('.', '')}@{host}", found[0])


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
        yield Contact(phone_owner(digits), number, bool(is_sure))
        if number.count(" ") > 1 and len(digits) > _TELLING_DIGITS + 2:
            shorter = number.rpartition(" ")[0]
            yield Contact(phone_owner(shorter), shorter, False)
