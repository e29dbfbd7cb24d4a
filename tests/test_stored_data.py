"""An index, a fly and a pod open in every release after the one that wrote them."""

import json
import shutil

import pytest
from freeze_stored_data import ARCHIVES, answers, freeze

from peafly import Fly, Index, bundle
from peafly.errors import InputError
from peafly.segment.bare import LASTING_COLUMNS, BareSegment
from peafly.store import schema
from peafly.store.lock import writer_lock


@pytest.fixture(scope="module", params=["today", *sorted(path.name for path in ARCHIVES.glob("*.tar.xz"))])
def archive(request, tmp_path_factory):
    if request.param != "today":
        return ARCHIVES / request.param
    freeze(path := tmp_path_factory.mktemp("frozen") / "today.tar.xz")
    assert path.stat().st_size < 50_000
    return path


@pytest.fixture
def expected(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    return json.loads((tmp_path / "expected.json").read_text())


def strip_to_what_lasts(index):
    """Makes it the index of a release whose segments have nothing else in common with ours."""
    with writer_lock(index.folder, None):
        with index.store.read() as view:
            manifest = schema.decode_manifest(schema.encode_manifest(view.manifest), index.folder)
            values = {}
            for place, one in enumerate(view.placed()):
                arrays = {name: one.segment.arrays[name] for name in (*LASTING_COLUMNS, "records", "text")}
                data = bundle.pack({"recipe": "another"}, arrays)
                digest = schema.segment_digest(BareSegment(data).bundle.checksums.data)
                manifest.segments[place] = one.listed._replace(length=len(data), digest=digest)
                values[schema.segment_key(one.listed.id)] = data.data
        manifest.tokeniser, manifest.commit = 0, manifest.commit + 1
        generation = index.store.current().generation
        generation.allow_writing()
        generation.commit(values | {schema.MANIFEST_KEY: schema.encode_manifest(manifest)})
    index.close()


def test_the_index_opens(expected, tmp_path):
    index = Index(tmp_path / "index")
    assert index.check().problems == []
    [source] = index.status().sources
    assert (source.location, source.files, source.options.exclude) == (expected["source"], 3, ["*.tmp"])
    assert "is missing" in index.crawl().notices[0]
    assert answers(index) == expected["index"]
    assert index.why(expected["source"] + "/forgotten.txt").cause == "forgotten"


def test_segments_of_another_release_are_rebuilt_from_their_text(expected, tmp_path):
    strip_to_what_lasts(index := Index(tmp_path / "index"))
    assert (index.check().problems, index.status().documents) == ([], 4)
    with pytest.raises(InputError, match=r"another release.*peafly compact"):
        index.search("tusks")
    index.compact()
    assert answers(index) == expected["index"]
    assert index.search("tusks")[0].title == "Walruses"


def test_the_fly_and_the_pod_open(expected, tmp_path):
    fly, index = Fly.load(tmp_path / "tiny.fly"), Index(tmp_path / "new")
    assert int.from_bytes(fly.hash(["walrus tusks"])[0]).bit_count() == fly.active
    index.crawl(fly=fly)
    index.import_pod(tmp_path / "tiny.pod")
    assert answers(index) == expected["pod"]
