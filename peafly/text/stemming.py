"""Stems words by their script where that settles the language, and by the index's language otherwise."""

import functools
import threading

import Stemmer

from peafly.errors import InputError

DEFAULT_LANGUAGE = "english"
NO_LANGUAGE = "none"

# The first and last character of a script, and its languages with the usual one first.
_SCRIPTS = (
    ("\u0370", "\u03ff", ("greek",)),
    ("\u0400", "\u052f", ("russian", "serbian")),
    ("\u0530", "\u058f", ("armenian",)),
    ("\u0590", "\u05ff", (NO_LANGUAGE, "yiddish")),
    ("\u0600", "\u06ff", ("arabic", "persian")),
    ("\u0900", "\u097f", ("hindi", "nepali")),
    ("\u0b80", "\u0bff", ("tamil",)),
)
_LAST_LATIN = "\u02af"
_NOT_LATIN = {language for *_, languages in _SCRIPTS for language in languages} - {"serbian", NO_LANGUAGE}
_CODES = {
    "ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german", "el": "greek",
    "en": "english", "es": "spanish", "et": "estonian", "eu": "basque", "fi": "finnish", "fr": "french",
    "ga": "irish", "hi": "hindi", "hu": "hungarian", "id": "indonesian", "it": "italian", "lt": "lithuanian",
    "ne": "nepali", "nl": "dutch", "no": "norwegian", "pl": "polish", "pt": "portuguese", "ro": "romanian",
    "ru": "russian", "sr": "serbian", "sv": "swedish", "tr": "turkish",
}  # fmt: skip

_per_thread = threading.local()  # a stemmer keeps state while it works


def known_language(name: str) -> str:
    """The language's name as an index records it, from its English name or two-letter code."""
    language = _CODES.get(name.lower(), name.lower())
    known = [*(known for known in Stemmer.algorithms() if "porter" not in known), NO_LANGUAGE]
    if language not in known:
        raise InputError(f"peafly has no stemmer for the language {name!r}. Choose from: {', '.join(known)}.")
    return language


def _stemmer(language: str) -> Stemmer.Stemmer:
    stemmers = vars(_per_thread)
    if language not in stemmers:
        stemmers[language] = Stemmer.Stemmer(language, 0)
    return stemmers[language]


@functools.cache
def stemmed_as(letter: str, chosen: str) -> str:
    """The language of a word that starts with this letter, in an index of the chosen language."""
    if letter <= _LAST_LATIN:
        return DEFAULT_LANGUAGE if chosen in _NOT_LATIN else chosen
    for first, last, languages in _SCRIPTS:
        if first <= letter <= last:
            return chosen if chosen in (*languages, NO_LANGUAGE) else languages[0]
    return NO_LANGUAGE


def stem(bare: str, language: str) -> str:
    """Names and numbers stay as they are."""
    if not bare or min(bare) < "a":
        return bare
    language = stemmed_as(bare[0], language)
    return bare if language == NO_LANGUAGE else _stemmer(language).stemWord(bare) or bare


def stem_ascii(words: list[bytes], language: str) -> list[bytes]:
    """`stem` for many words of the letters a to z."""
    language = stemmed_as("a", language)
    if language == NO_LANGUAGE:
        return words
    stems = _stemmer(language).stemWords(words)
    return stems if all(stems) else [stem or word for stem, word in zip(stems, words, strict=True)]
