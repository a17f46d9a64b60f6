"""Ways to disguise a plain text."""

import re
from string import ascii_lowercase, ascii_uppercase


def _font(capital, small):
    table = {ord(letter): capital + place for place, letter in enumerate(ascii_uppercase)}
    table |= {ord(letter): small + place for place, letter in enumerate(ascii_lowercase)}
    return lambda text: text.translate(table)


def _swapping(plain, others):
    return lambda text: text.translate(str.maketrans(plain, others))


def _between_letters(gap):
    return lambda text: re.sub(r"(?<=[A-Za-z])(?=[A-Za-z])", gap, text)


FONTS = {
    "bold script": _font(0x1D4D0, 0x1D4EA),
    "monospace": _font(0x1D670, 0x1D68A),
    "fullwidth": _font(0xFF21, 0xFF41),
    "circled": _font(0x24B6, 0x24D0),
    "squared": _font(0x1F130, 0x1F130),
    "dark circled": _font(0x1F150, 0x1F150),
    "dark squared": _font(0x1F170, 0x1F170),
    "parenthesised": _font(0x1F110, 0x249C),
    "flag letters": lambda text: _font(0x1F1E6, 0x1F1E6)(_between_letters("\u200b")(text)),
    "small capitals": _swapping("abcdefghijklmnoprstuvwyz", "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ"),
    "raised": _swapping("abcdefghijklmnoprstuvwxyz", "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ"),
    "struck through": lambda text: "".join(f"{each}\u0336" for each in text),
    "currency": _swapping("abcdefhlmnoprstuvwxyz", "₳฿₵ĐɆ₣ⱧⱠ₥₦Ø₱Ɽ₴₮ɄV₩ӾɎⱫ"),
    "ideographic": _swapping(
        "abcdefghijklmnopqrstuvwxyz", "卂乃匚ᗪ乇千Ꮆ卄丨ﾌҜㄥ爪几ㄖ卩Ɋ尺丂ㄒㄩᐯ山乂ㄚ乙"
    ),
    "mixed scripts": _swapping("abcdefhiklmnoprstuvwxy", "αв¢∂єƒнιкℓмησρяѕтυνωχу"),
}
TRICKS = {
    "Cyrillic": _swapping("aceiopsxy", "асеіорѕху"),
    "Greek": _swapping("aiouv", "αιουν"),
    "Armenian": _swapping("hnou", "հոօս"),
    "accents": _swapping("aeiou", "àéïôü"),
    "stacked marks": lambda text: re.sub("(?<=[aeou])", "\u0351\u0317\u0301\u035a\u0302", text),
    "joiners": _between_letters("\u200d"),
    "selectors": _between_letters("\ufe01"),
    "tags": _between_letters("\U000e0041"),
    "digits": _swapping("aeilost", "4311057"),
    "signs": _swapping("aes", "@3$"),
    "spaced": _between_letters(" "),
    "spaced widely": " ".join,
    "dotted": _between_letters("."),
    "apostrophes": _between_letters("'"),
    "mixed separators": lambda text: re.sub(
        r"(?<=[A-Za-z])(?=[A-Za-z])", lambda x: ".-*_"[x.start() % 4], text
    ),
    "one dot": lambda text: re.sub(r"\b([A-Za-z]{2})(?=[A-Za-z]{3})", r"\1.", text),
    "pairs": lambda text: re.sub("([A-Za-z]{2})(?=[A-Za-z])", r"\1 ", text),
    "dashed": _between_letters("-"),
    "underscored": _between_letters("_"),
    "starred": _between_letters("⭐"),
    "backwards": lambda text: f"\u202e{text[::-1]}\u202c",
}
BLANKS = {
    name: lambda text, blank=blank: f"Hi{blank * 30_000} {text} {blank * 30_000}"
    for name, blank in {
        "spaces": " ",
        "lines": " \n",
        "braille": "\u2800",
        "fillers": "\u3164",
        "no width": "\u2060",
        "dots": ".",
        "dotted lines": "\n.",
    }.items()
}
