"""Names of players and rooms: which are allowed, and which count as the same.

The libraries are imported on first use, since most processes only ever need `search_key`.
"""

import unicodedata
from functools import cache
from operator import eq
from typing import TYPE_CHECKING

from matchbus.api.errors import Refused
from matchbus.runtime.anonymous import DELETED_NAME

if TYPE_CHECKING:
    import regex

# PRECIS refuses these, everywhere or outside a narrow context, but real names have them: joiners
# and variation selectors, the tags of a flag, the dots between a foreign name's parts in Chinese
# and Japanese, the Arabic tatweel, and ideographs and emoji that are newer than Python's Unicode.
_ALSO_ALLOWED = (
    r"[\p{Join_Control}\p{Variation_Selector}\u180e\U000e0020-\U000e007f\u00b7\u30fb\u0640"
    r"\p{Han}\p{Emoji_Presentation}]"
)
_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}\u2800\ufffc\U0001d159]"
_VISIBLE = r"[\p{L}\p{N}\p{P}\p{S}]"


@cache
def _pattern(source: str) -> "regex.Pattern[str]":
    import regex

    return regex.compile(source)


def search_key(name: str) -> str:
    """What a search compares, so that case and the spelling of an accent do not matter."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    # Folding the Turkish dotted capital I leaves its dot behind.
    return unicodedata.normalize("NFKC", folded.replace("i\u0307", "i"))


def without_invisible(name: str) -> str:
    """Drops what `check_name` refuses and no one sees, such as a right-to-left mark."""
    return _pattern(f"(?!{_ALSO_ALLOWED}){_INVISIBLE}").sub("", name)


def check_name(name: str) -> None:
    """Raises Refused unless the name shows something, and is PRECIS free-form text (RFC 8264).

    Nor may it look like the name that a deleted player is given.
    """
    import precis_i18n

    if not _pattern(_VISIBLE).search(_pattern(_INVISIBLE).sub("", name)):
        raise Refused("bad_name", "A name needs something that can be seen.")
    try:
        rest = _pattern(_ALSO_ALLOWED).sub("", unicodedata.normalize("NFC", name))
        precis_i18n.get_profile("FreeFormClass").enforce(rest)
    except UnicodeEncodeError as error:
        character = f"U+{ord(error.object[error.start]):04X}"
        raise Refused("bad_name", f"A name cannot have the character {character}.") from None
    if any(map(eq, skeletons(name), _deleted_skeletons())):
        raise Refused("bad_name", "That name stands for players who have been deleted.")


def skeletons(name: str) -> tuple[str, str]:
    """Two names look alike if their first or their second skeletons (UTS 39) are equal.

    The first keeps case, and finds `BiII` for `Bill`. The second ignores it, before and
    after the mapping, which turns `0` into `O`.
    """
    return _skeleton(name), _skeleton(search_key(_skeleton(search_key(name))))


@cache
def _deleted_skeletons() -> tuple[str, str]:
    return skeletons(DELETED_NAME)


def _skeleton(name: str) -> str:
    visible = _pattern(_INVISIBLE).sub("", unicodedata.normalize("NFKD", name))
    return " ".join(unicodedata.normalize("NFD", visible.translate(_prototypes())).split())


@cache
def _prototypes() -> dict[int, str]:
    """Unicode's confusables: for each character, the text that stands for all that resemble it."""
    from confusable_homoglyphs.confusables import confusables_data

    # The library lists each pair both ways, and wraps right-to-left text in U+200E.
    alike = {
        text.strip("\u200e"): [other["c"].strip("\u200e") for other in others]
        for text, others in confusables_data.items()
    }
    return {
        ord(text): max(text, *others, key=lambda one: (len(alike[one]), len(one), one))
        for text, others in alike.items()
        if len(text) == 1
    }
