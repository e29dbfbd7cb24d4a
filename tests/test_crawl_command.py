"""Files as people save them, from the crawl to the hit."""

import gzip
import os
import sys

TEXT = "Notes de voyage\n\n" + "Le café était fermé, alors nous avons mangé près de la gare.\n" * 60
TEXT += "À bientôt, près de l’église !\n"


def test_one_text_saved_in_many_ways_gives_the_same_hit_and_line(peafly):
    saved = {
        f"{encoding}-{len(end)}-{ord(end[0])}.txt": TEXT.replace("\n", end).encode(encoding)
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
        for end in ("\n", "\r\n", "\r")
    }
    saved |= {"NOTES.TXT": TEXT.encode(), "bare": TEXT.encode(), "old.txt.gz": gzip.compress(TEXT.encode("cp1252"))}
    if sys.platform == "linux":
        saved |= {os.fsdecode(b"r\xe9sum\xe9"): TEXT.encode(), "new\nline": TEXT.encode()}
    paths = {str(peafly.write(f"notes/{name}", content)) for name, content in saved.items()}
    peafly("crawl", "notes")
    hits = peafly.json("search", "église", "-n", 99, "--mode", "words")
    assert {hit["location"] for hit in hits} == paths
    assert {(hit["line"], hit["snippet"]) for hit in hits} == {(63, hits[0]["snippet"])}
