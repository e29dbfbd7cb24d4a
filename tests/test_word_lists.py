import pytest

from peafly.text.folding import fold
from peafly.text.real_words import is_real_word
from peafly.text.stemming import known_language
from peafly.text.stop_words import stop_words

QUESTIONS = {
    "english": ("why doesn t the dog s bark", {"dog", "bark"}),
    "german": ("wofür ist der Hund", {"hund"}),
    "french": ("où était l été", {"ete"}),
    "spanish": ("dónde está el perro", {"perro"}),
    "italian": ("perché il cane è", {"cane"}),
    "portuguese": ("onde estão os cães", {"caes"}),
    "dutch": ("waarom is de hond", {"hond"}),
    "finnish": ("где её собака the", {"собака", "the"}),
}


@pytest.mark.parametrize("word", ["car", "colour", "color", "Café", "Paris", "couldn", "dont", "zymurgy"])
def test_real_words_are_known(word):
    assert is_real_word(fold(word)[0])


@pytest.mark.parametrize("word", ["teh", "wich", "thier", "recieve", "colum", "vacum", "", "\udc80"])
def test_slips_are_not_real_words(word):
    assert not is_real_word(word)


@pytest.mark.parametrize("language", QUESTIONS)
def test_stop_words_leave_the_subject(language):
    question, subject = QUESTIONS[language]
    ignored = stop_words(known_language(language))
    assert {fold(word)[0] for word in question.split()} - ignored == subject
    assert all(fold(word)[0] == word for word in ignored)
