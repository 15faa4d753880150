"""Numbers, paths and foreign text as reports and commands show them."""

import os
import unicodedata


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def size(count: int) -> str:
    for unit, scale in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= scale:
            return f"{count / scale:.{0 if count >= 100 * scale else 1}f} {unit}"
    return f"{count} B"


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.{0 if seconds >= 0.01 else 1}f} ms"


def short_path(file: str) -> str:
    """Relative, if the file is under the current folder."""
    return file.removeprefix(os.path.join(os.getcwd(), ""))


def visible(text: str) -> str:
    """With control characters spelled out, so that no source can move the cursor or reverse the text."""
    if text.replace("\n", "").isprintable():
        return text
    hidden = ("Cc", "Cf", "Cs", "Zl", "Zp")  # The two joiners are parts of words and emoji.
    return "".join(
        ascii(letter)[1:-1] if letter not in "\n\t\u200c\u200d" and unicodedata.category(letter) in hidden else letter
        for letter in text
    )
