"""Logic on meanings: each is read out of a document as a number from 0 to 1, and the bilinear layer combines them."""

import numpy as np

from peafly.arrays import F64, Bits, distinct
from peafly.bilinear import both, either, one_of, without
from peafly.fly.model import Fly
from peafly.query.syntax import Node, Not, Operation, Text, has_meaning, leaves, written
from peafly.search.exact import Matcher, conditions, holds
from peafly.search.ranking import Ranker, Scores
from peafly.search.wording import Wording

# Tuned with scripts/bench_logic.py.
SHARPNESS = 3.0
"""A meaning's activation is (score / best score) to this power."""
SHARED_SUBJECT = 20.0
"""An unwanted meaning's power grows by this times its cosine to what is wanted. Where the two are alike, a
middling score shows only the subject that they share."""
CANDIDATES = 300
OTHER_WORDS = 0.5
"""The share of a score that hangs on the query's other words, if it has any."""
GATES = {"AND": both, "OR": either, "XOR": one_of}


def score_logic(matcher: Matcher, tree: Operation, together: Ranker, fly: Fly, allowed: Bits, count: int) -> Scores:
    """`together` ranks by all that the query asks for, as one plain query."""
    texts = [(leaf, wanted) for leaf, wanted in leaves(tree) if isinstance(leaf, Text)]
    rankers = {}
    for leaf in dict.fromkeys(leaf for leaf, _ in texts if leaf.kind == "meaning"):
        wording = Wording(matcher, [Text("word", leaf.text)])
        rankers[leaf] = Ranker(wording.terms, wording.words, fly)
    count = max(count, CANDIDATES)
    # What is unwanted brings its best documents too: its scale must not depend on the rest of the query.
    found = [ranker.candidates(allowed, count) for ranker in (together, *rankers.values())]
    documents = distinct(found + [ranker.candidates(matcher.snapshot.live, 1) for ranker in rankers.values()])
    joint = together.score(documents)
    if not len(documents):
        return joint

    activations: dict[Node, F64] = {}
    for leaf, ranker in rankers.items():
        scores, power = ranker.score(documents).total, SHARPNESS
        if (leaf, True) not in texts and ranker.meaning and together.meaning:
            power += SHARED_SUBJECT * max(ranker.meaning.cosine(together.meaning), 0)
        activations[leaf] = (scores / max(scores.max(), 1e-9)) ** power

    def activation(node: Node) -> F64:
        if node in activations:
            return activations[node]
        if not has_meaning(node):
            return holds(matcher.matching(node, allowed), documents).astype(float)
        if isinstance(node, Not):
            return without(np.ones(len(documents)), activation(node.operand))
        assert isinstance(node, Operation)
        node = conditions(node) if node.operator == "SIDE_BY_SIDE" else node
        combined, *others = map(activation, node.operands)
        for other in others:
            combined = GATES[node.operator](combined, other)
        return combined

    total = activation(tree) * holds(allowed, documents)
    parts = {written(leaf): values for leaf, values in activations.items()}
    if any(wanted and leaf.kind != "meaning" for leaf, wanted in texts):
        parts["other words"] = 1 - OTHER_WORDS + OTHER_WORDS * joint.total / max(joint.total.max(), 1e-9)
        total = both(total, parts["other words"])
    return Scores(documents, total, parts, joint.by_meaning)
