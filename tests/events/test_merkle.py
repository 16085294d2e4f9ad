import json
from base64 import b64decode
from functools import cache
from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askback_events import merkle
from askback_events.merkle import BadProof, Frontier, leaf_hash
from tests.support.needs import shared

LEAVES = [f"event {n}".encode() for n in range(5000)]
FRONTIER = Frontier()
ROWS = [FRONTIER.append(leaf) for leaf in LEAVES]


def lookup(nodes):
    return {node: node.hash_in(ROWS[node.last_leaf]) for node in nodes}


def split(count):
    power = 1
    while power * 2 < count:
        power *= 2
    return power


@cache
def naive_root(start, end):
    if end - start < 2:
        return sha256(b"\0" + LEAVES[start] if end > start else b"").digest()
    middle = start + split(end - start)
    return sha256(b"\1" + naive_root(start, middle) + naive_root(middle, end)).digest()


def naive_inclusion(index, start, end):
    if end - start == 1:
        return []
    middle = start + split(end - start)
    if index < middle:
        return [*naive_inclusion(index, start, middle), naive_root(middle, end)]
    return [*naive_inclusion(index, middle, end), naive_root(start, middle)]


def naive_consistency(old, start, end, whole=True):
    if old == end:
        return [] if whole else [naive_root(start, end)]
    middle = start + split(end - start)
    if old <= middle:
        return [*naive_consistency(old, start, middle, whole), naive_root(middle, end)]
    return [*naive_consistency(old, middle, end, whole=False), naive_root(start, middle)]


def holds(verify, *arguments):
    try:
        verify(*arguments)
    except BadProof:
        return False
    return True


def agrees_with_the_naive_tree(index, size):
    root, old = naive_root(0, size), index + 1
    inclusion = merkle.inclusion_proof(index, size, lookup)
    assert inclusion == naive_inclusion(index, 0, size)
    assert holds(merkle.verify_inclusion, index, size, leaf_hash(LEAVES[index]), inclusion, root)
    consistency = merkle.consistency_proof(old, size, lookup)
    assert consistency == naive_consistency(old, 0, size)
    assert holds(merkle.verify_consistency, old, size, naive_root(0, old), root, consistency)


def test_every_small_tree_agrees_with_the_naive_tree():
    for size in range(1, 35):
        for index in range(size):
            agrees_with_the_naive_tree(index, size)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(1, len(LEAVES)), st.data())
def test_large_trees_agree_with_the_naive_tree(size, data):
    agrees_with_the_naive_tree(data.draw(st.integers(0, size - 1)), size)


def test_a_frontier_that_is_stored_after_each_append_loses_nothing():
    frontier = Frontier()
    for size, leaf in enumerate(LEAVES[:300]):
        assert frontier.root() == naive_root(0, size)
        assert frontier.append(leaf) == ROWS[size]
        frontier = Frontier(frontier.size, frontier.packed)


def test_a_frontier_of_the_wrong_length_is_refused():
    with pytest.raises(ValueError, match="3 leaves"):
        Frontier(3, bytes(32))


def test_a_proof_takes_one_lookup_of_few_nodes():
    batches = []
    merkle.inclusion_proof(17, 4095, lambda nodes: batches.append(nodes) or lookup(nodes))
    assert len(batches) == 1
    assert len(batches[0]) <= 2 * 12


def damaged(proof):
    yield [*proof, bytes(32)]
    for at in range(len(proof)):
        yield proof[:at] + proof[at + 1 :]
        yield [*proof[:at], bytes(32), *proof[at + 1 :]]


def test_a_damaged_proof_is_refused():
    root = naive_root(0, 21)
    for index in range(21):
        leaf, old = leaf_hash(LEAVES[index]), index + 1
        for proof in damaged(naive_inclusion(index, 0, 21)):
            assert not holds(merkle.verify_inclusion, index, 21, leaf, proof, root)
        for proof in damaged(naive_consistency(old, 0, 21)):
            assert not holds(merkle.verify_consistency, old, 21, naive_root(0, old), root, proof)
        assert not holds(merkle.verify_consistency, old, 21, bytes(32), root, naive_consistency(old, 0, 21))


@pytest.mark.parametrize(("first", "second"), [(-1, 4), (5, 4)])
def test_no_proof_is_made_for_what_lies_outside_the_tree(first, second):
    for prove in (merkle.inclusion_proof, merkle.consistency_proof):
        with pytest.raises(ValueError, match="4 leaves"):
            prove(first, second, lookup)


def published(name):
    return json.loads(shared(f"data/merkle/{name}.json").read_text())


def test_the_published_proof_cases_give_the_expected_result():
    results = {}
    for name, case in published("inclusion").items():
        leaf, root, *proof = map(b64decode, [case["leafHash"], case["root"], *(case["proof"] or [])])
        held = holds(merkle.verify_inclusion, case["leafIdx"], case["treeSize"], leaf, proof, root)
        results["inclusion", name] = held != case["wantErr"]
    for name, case in published("consistency").items():
        old, new, *proof = map(b64decode, [case["root1"], case["root2"], *(case["proof"] or [])])
        held = holds(merkle.verify_consistency, case["size1"], case["size2"], old, new, proof)
        results["consistency", name] = held != case["wantErr"]
    assert [name for name, expected in results.items() if not expected] == []
    assert len(results) == 196


def test_the_published_roots_are_reproduced():
    cases = published("roots")
    frontier = Frontier()
    roots = [frontier.root().hex()]
    for leaf in cases["leaves_hex"]:
        frontier.append(bytes.fromhex(leaf))
        roots.append(frontier.root().hex())
    assert roots == cases["roots_hex"]
