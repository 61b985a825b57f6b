import pytest
from pymerkle import InmemoryTree

from journal import merkle
from journal.errors import InputError
from journal.records import Entry, Output
from journal.store import Journal

SIZE = 36


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    with Journal.open(tmp_path_factory.mktemp("proofs") / "journal.db", write=True) as journal:
        for batch in range(1, 9):
            journal.append([Entry(Output(session="é", position=position)) for position in range(batch)])
        yield journal


@pytest.fixture(scope="module")
def reference(grown):
    return InmemoryTree.init_from_entries([body.encode() for body in grown.bodies()], algorithm="sha256")


def flipped(digest):
    return bytes([digest[0] ^ 1]) + digest[1:]


def spoiled(proof):
    for index, digest in enumerate(proof):
        yield [*proof[:index], flipped(digest), *proof[index + 1 :]]
        yield [*proof[:index], *proof[index + 1 :]]
    yield [*proof, merkle.EMPTY_ROOT]


def test_roots_agree_with_pymerkle(grown, reference):
    assert grown.size() == SIZE
    assert grown.root() == reference.get_root()
    for size in range(SIZE + 1):
        assert grown.root(size) == reference.get_root(size)


def test_inclusion_proofs_agree_with_pymerkle_and_bad_ones_fail(grown, reference):
    for size in range(1, SIZE + 1):
        root, prove = reference.get_root(size), grown.inclusion_prover(size)
        for seq in range(1, size + 1):
            leaf, proof = reference.get_leaf(seq), prove(seq)
            assert [leaf, *proof] == reference.prove_inclusion(seq, size).path
            assert merkle.check_inclusion(proof, leaf, seq - 1, size, root)
            assert not any(merkle.check_inclusion(bad, leaf, seq - 1, size, root) for bad in spoiled(proof))
            assert not merkle.check_inclusion(proof, flipped(leaf), seq - 1, size, root)
            assert not merkle.check_inclusion(proof, leaf, seq - 1, size, flipped(root))
            assert not any(merkle.check_inclusion(proof, leaf, index, size, root) for index in (-1, seq - 2, seq, size))


def test_consistency_proofs_join_the_roots_of_pymerkle_and_bad_ones_fail(grown, reference):
    roots = [reference.get_root(size) for size in range(SIZE + 1)]
    for new, new_root in enumerate(roots):
        for old, old_root in enumerate(roots[: new + 1]):
            proof = grown.consistency_proof(old, new)
            assert merkle.check_consistency(proof, old, old_root, new, new_root)
            assert not any(merkle.check_consistency(bad, old, old_root, new, new_root) for bad in spoiled(proof))
            assert not merkle.check_consistency(proof, old, flipped(old_root), new, new_root)
            assert not merkle.check_consistency(proof, new + 1, old_root, new, new_root)
            if old > 0:
                assert not merkle.check_consistency(proof, old, old_root, new, flipped(new_root))


def test_consistency_proofs_are_those_of_the_example_in_rfc_6962(grown, reference):
    """pymerkle lays its consistency proofs out in its own way; these are the nodes of section 2.1.3."""
    a, b, c, d, e, f, j = (reference.get_leaf(seq) for seq in range(1, 8))
    g, h, i = merkle.node_hash(a, b), merkle.node_hash(c, d), merkle.node_hash(e, f)
    left, right = merkle.node_hash(g, h), merkle.node_hash(i, j)
    assert grown.consistency_proof(3, 7) == [c, d, g, right]
    assert grown.consistency_proof(4, 7) == [right]
    assert grown.consistency_proof(6, 7) == [i, j, left]


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("root", [SIZE + 1]),
        ("root", [-1]),
        ("inclusion_prover", [SIZE + 1]),
        ("consistency_proof", [6, 5]),
        ("consistency_proof", [1, SIZE + 1]),
    ],
)
def test_sizes_out_of_range_are_refused(grown, method, arguments):
    with pytest.raises(InputError):
        getattr(grown, method)(*arguments)


@pytest.mark.parametrize("seq", [0, 6])
def test_a_record_outside_the_tree_has_no_proof(grown, seq):
    with pytest.raises(InputError):
        grown.inclusion_prover(5)(seq)
