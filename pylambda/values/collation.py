"""How text is ordered and matched. Case never counts; hyphens and apostrophes only break ties."""

import unicodedata
from bisect import bisect_left
from itertools import repeat
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from pylambda.values.arrays import Indexes, Mask
from pylambda.values.pool import Pool
from pylambda.values.ranking import distinct, joined, places_in

_IGNORED: Final = "'-"
_ASCII_ORDER: Final = (
    '\t\n\v\f\r !"#$%&()*,./:;?@[\\]^_`{|}~+<=>0123456789abcdefghijklmnopqrstuvwxyz'
)
_SPELLED_OUT: Final = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ł": "l"}
_FIRST_WEIGHT: Final = 32


class _Weights(dict[int, str]):
    """A `str.translate` table from a lower-case letter to its place in the order."""

    def __missing__(self, point: int) -> str:
        letter = chr(point)
        base = _SPELLED_OUT.get(letter) or unicodedata.normalize("NFD", letter)
        if letter in _ASCII_ORDER:
            weight = chr(_FIRST_WEIGHT + _ASCII_ORDER.index(letter))
        elif letter in _IGNORED or unicodedata.combining(letter):
            weight = ""
        elif base != letter:
            weight = base.translate(self)
        elif point < _FIRST_WEIGHT or letter.isalnum():
            weight = max(letter, "\1")
        else:  # other symbols come after ASCII's and before the digits
            weight = self[ord(">")] + letter
        self[point] = weight
        return weight


_WEIGHTS: Final = _Weights()
_LAST_IN_A_TIE: Final = {ord("'"): "\U0010fffe", ord("-"): "\U0010ffff"}

# A `bytes.translate` table to the same weights; _UNUSUAL for what needs the general key.
_UNUSUAL: Final = 255
_BYTE_WEIGHTS: Final = b"\0" + bytes(
    ord(_WEIGHTS[ord(letter)]) if letter in _ASCII_ORDER else _UNUSUAL
    for letter in (chr(point).lower() for point in range(1, 256))
)
# The same with weights above all others for what only breaks ties.
_TIES: Final = {ord("'"): 126, ord("-"): 127}
_TIE_WEIGHTS: Final = bytes(_TIES.get(point, weight) for point, weight in enumerate(_BYTE_WEIGHTS))
_WORD: Final = 8  # letters that fit one whole number
_LONGEST_SIMPLE: Final = 8 * _WORD
_LOW_BYTES: Final = np.array([256**count - 1 for count in range(_WORD + 1)], np.uint64)
_FEW_TEXTS: Final = 64  # up to here, Python is quicker than NumPy


def fold(text: str) -> str:
    """Texts are equal in Excel when their folds are."""
    return text.lower()


def sort_key(text: str) -> str:
    """Texts are ordered in Excel as their keys are."""
    folded = text.lower()
    return f"{folded.translate(_WEIGHTS)}\0{folded.translate(_LAST_IN_A_TIE)}"


def simple_keys(pool: Pool) -> NDArray[Any] | None:
    """Keys that both order and match the items, if all are ASCII without ties to break.

    A key is a row of whole numbers, each for eight letters. Use it through `pool.cached`.
    """
    return _weighed(pool, _BYTE_WEIGHTS)


def _weighed(pool: Pool, table: bytes) -> NDArray[Any] | None:
    letters = _padded_letters(pool)
    if letters is None:
        return None
    weights = letters.tobytes().translate(table)
    if _UNUSUAL in weights:
        return None
    return np.frombuffer(weights, ">i8").astype(np.int64).reshape(pool.size, -1)


def _padded_letters(pool: Pool) -> NDArray[Any] | None:
    """Each item's ASCII bytes, padded with zeros to whole words."""
    if pool.stored.dtype.kind != "U":
        return _padded_objects(pool.texts())
    points = np.ascontiguousarray(pool.stored).view(np.uint32).reshape(pool.size, -1)
    if points.max(initial=0) > 127:
        return None
    width = points.shape[1]
    if width > _WORD:
        width = int(np.strings.str_len(pool.stored).max()) or 1
    narrow = points.astype(np.uint8).view(f"S{points.shape[1]}")
    return narrow.astype(f"S{-(-width // _WORD) * _WORD}", copy=False)


def _padded_objects(texts: list[str]) -> NDArray[Any] | None:
    whole = "\0".join(texts)
    if not whole.isascii():
        return None
    if len(texts) == 1 and len(whole) <= _LONGEST_SIMPLE and "\0" not in whole:
        return np.array([whole], f"S{-(-len(whole) // _WORD) * _WORD or _WORD}")
    letters = whole.encode() + bytes(_LONGEST_SIMPLE + 1)
    ends = np.flatnonzero(np.frombuffer(letters, np.uint8, len(whole) + 1) == 0)
    starts = np.concatenate(([-1], ends[:-1])) + 1
    lengths = ends - starts
    longest = max(lengths.max(), 1)
    if len(ends) != len(texts) or longest > _LONGEST_SIMPLE:
        return None
    offsets = np.arange(0, longest, _WORD)
    words = np.ndarray((len(letters) - _WORD + 1,), "<u8", letters, strides=(1,))  # at every byte
    kept = _LOW_BYTES.take(lengths[:, None] - offsets, mode="clip")
    padded: NDArray[Any] = (words[starts[:, None] + offsets] & kept).astype("<u8", copy=False)
    return padded


def short_keys(pool: Pool) -> NDArray[np.int64] | None:
    """`simple_keys`, if one whole number is enough for each item."""
    keys = pool.cached(simple_keys)
    return keys[:, 0] if keys is not None and keys.shape[1] == 1 else None


def identities(pool: Pool) -> tuple[dict[str, int], Indexes]:
    """A number for each folded text, and each item's number. Use it through `pool.cached`."""
    numbers: dict[str, int] = {}
    folded = map(str.lower, pool.texts())
    return numbers, np.fromiter(
        map(numbers.setdefault, folded, range(pool.size)), np.intp, pool.size
    )


def ranks(pool: Pool) -> Indexes:
    """Each item's place in the order, equal for equal texts. Use it through `pool.cached`."""
    if _is_short(pool, True):
        return pool.cached(_distinct_short_keys)[0]
    if pool.size > _FEW_TEXTS and (keys := pool.cached(simple_keys)) is not None:
        return _ranks_of_rows(keys)
    numbers, items = pool.cached(identities)
    places = np.empty(pool.size, np.intp)
    if len(numbers) > _FEW_TEXTS and (keys := _keys_with_ties([*numbers])) is not None:
        places[[*numbers.values()]] = _ranks_of_rows(keys)
    else:
        places[[numbers[text] for text in sorted(numbers, key=sort_key)]] = np.arange(len(numbers))
    return places[items]


def _ranks_of_rows(keys: NDArray[Any]) -> Indexes:
    words = [distinct(word) for word in keys.T]
    return distinct(joined([(codes, len(values)) for codes, values in words])[0])[0]


def _keys_with_ties(texts: list[str]) -> NDArray[Any] | None:
    """`simple_keys` for the texts without their hyphens and apostrophes, and then with them."""
    if (ties := _weighed(Pool.of_texts(texts), _TIE_WEIGHTS)) is None:
        return None
    bare = "\0".join(texts).replace("-", "").replace("'", "").split("\0")
    keys = simple_keys(Pool.of_texts(bare))
    return None if keys is None else np.hstack([keys, ties])


def _short_keys_with_ties(pool: Pool) -> NDArray[np.int64] | None:
    keys = _weighed(pool, _TIE_WEIGHTS)
    return keys[:, 0] if keys is not None and keys.shape[1] == 1 else None


def _short_keys_for(pool: Pool, ordered: bool) -> NDArray[np.int64] | None:
    """`short_keys`. If they need only match, hyphens and apostrophes can count as letters."""
    if (keys := short_keys(pool)) is not None or ordered or pool.cached(simple_keys) is not None:
        return keys
    return pool.cached(_short_keys_with_ties)


def _is_short(pool: Pool, ordered: bool) -> bool:
    return pool.size > _FEW_TEXTS and _short_keys_for(pool, ordered) is not None


def _distinct_short_keys(pool: Pool) -> tuple[Indexes, NDArray[np.int64]]:
    keys = _short_keys_for(pool, False)
    assert keys is not None
    return distinct(keys)


def _distinct_sort_keys(pool: Pool) -> list[str]:
    return sorted(map(sort_key, pool.cached(identities)[0]))


def numbering(pool: Pool, ordered: bool) -> Indexes:
    """A number below the pool's size for each item, equal for equal texts; in order if asked."""
    if _is_short(pool, ordered):
        return pool.cached(_distinct_short_keys)[0]
    return pool.cached(ranks) if ordered else pool.cached(identities)[1]


def places_among(pool: Pool, other: Pool, ordered: bool) -> tuple[Indexes, Mask]:
    """For each item of `other`: its place in `numbering(pool)`, and whether `pool` holds it.

    An item that is not held gets the number of the next text, if `ordered`.
    """
    if other is pool:
        return numbering(pool, ordered), np.ones(pool.size, np.bool_)
    many = max(pool.size, other.size) > _FEW_TEXTS
    is_keyed = many and _short_keys_for(pool, ordered) is not None
    if is_keyed and (keys := _short_keys_for(other, ordered)) is not None:
        own_places, known_keys = pool.cached(_distinct_short_keys)
        places, held = places_in(known_keys, keys)
        if ordered or pool.size > _FEW_TEXTS:
            return places, held
        renumbered = np.zeros(len(known_keys) + 1, np.intp)
        renumbered[own_places] = numbering(pool, ordered)
        return renumbered.take(places), held
    numbers = pool.cached(identities)[0]
    folded = map(str.lower, other.texts())
    items = np.fromiter(map(numbers.get, folded, repeat(-1)), np.intp, other.size)
    places, held = numbering(pool, ordered)[items], items >= 0
    if ordered and not held.all():
        known, texts = pool.cached(_distinct_sort_keys), other.texts()
        missing = np.flatnonzero(~held).tolist()
        places[missing] = [bisect_left(known, sort_key(texts[item])) for item in missing]
    return places, held
