from base64 import b64decode, b64encode
from hashlib import sha256

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from askback_events.checkpoint import BadNote, Checkpoint, Signer, Verifier
from askback_events.merkle import EMPTY_ROOT, BadProof, Frontier, leaf_hash

ORIGIN = "askback.example/log"
SEED = bytes(range(32))
SIGNER = Signer(ORIGIN, SEED)
CHECKPOINT = Checkpoint(ORIGIN, 12, leaf_hash(b"root"))
NOTE = SIGNER.sign(CHECKPOINT.text)
ROOT = b64encode(CHECKPOINT.root).decode()


def test_a_checkpoint_and_its_key_are_laid_out_as_the_specification_says():
    key = Ed25519PrivateKey.from_private_bytes(SEED)
    typed_key = b"\x01" + key.public_key().public_bytes_raw()
    key_id = sha256(f"{ORIGIN}\n".encode() + typed_key).digest()[:4]
    text = f"{ORIGIN}\n12\n{ROOT}\n"
    assert f"{text}\n— {ORIGIN} {b64encode(key_id + key.sign(text.encode())).decode()}\n" == NOTE
    assert str(SIGNER.verifier) == f"{ORIGIN}+{key_id.hex()}+{b64encode(typed_key).decode()}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("ending", ["", "\n", "\n\n"])
def test_files_open_however_they_were_saved(encoding, newline, ending):
    def saved(text):
        return (text.rstrip() + ending).replace("\n", newline).encode(encoding)

    assert Checkpoint.open(saved(NOTE), Verifier.parse(saved(str(SIGNER.verifier)))) == CHECKPOINT


def test_a_key_whose_base64_holds_a_plus_sign_is_read_back():
    verifiers = [Signer(ORIGIN, bytes([n]) * 32).verifier for n in range(10)]
    assert any(str(verifier).count("+") > 2 for verifier in verifiers)
    assert [Verifier.parse(str(verifier)) for verifier in verifiers] == verifiers


def test_any_text_can_be_signed_but_does_not_pass_as_a_checkpoint():
    receipt = "askback erasure receipt\n\nperson 7f3a, café\n"
    assert SIGNER.verifier.open(SIGNER.sign(receipt)) == receipt
    with pytest.raises(BadNote, match="not a checkpoint"):
        Checkpoint.open(SIGNER.sign(receipt), SIGNER.verifier)


def test_a_witness_signature_is_ignored():
    witnessed = NOTE + Signer("witness.example", bytes(32)).sign(CHECKPOINT.text).splitlines(keepends=True)[-1]
    assert Checkpoint.open(witnessed, SIGNER.verifier) == CHECKPOINT


@pytest.mark.parametrize(
    ("note", "cause"),
    [
        (NOTE.replace("\n12\n", "\n13\n"), "changed after"),
        (Signer(ORIGIN, bytes(32)).sign(CHECKPOINT.text), "no signature by"),
        (CHECKPOINT.text, "no blank line"),
        ("", "no blank line"),
        (NOTE.replace("—", "-"), "em dash"),
        (NOTE.rstrip() + "!", "base64"),
        ("\x1b" + NOTE, "control"),
        (NOTE.encode("cp1252"), "UTF-8"),
        (NOTE + NOTE.splitlines(keepends=True)[-1] * 100, "more than 100"),
        (SIGNER.sign(f"{ORIGIN}\n012\n{ROOT}\n"), "not a checkpoint"),
        (SIGNER.sign(f"another.example\n12\n{ROOT}\n"), "of the log"),
        (SIGNER.sign(f"{ORIGIN}\n12\nAAAA\n"), "3 bytes"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_bad_checkpoint_is_refused_with_its_cause(note, cause):
    with pytest.raises(BadNote, match=cause):
        Checkpoint.open(note, SIGNER.verifier)


def test_a_bad_key_is_refused_with_its_cause():
    name, key_id, key = str(SIGNER.verifier).split("+", 2)
    other_kind = b64encode(b"\x02" + b64decode(key)[1:]).decode()
    for text, cause in [
        (key_id, "one line"),
        (f"other+{key_id}+{key}", "its id"),
        (f"two words+{key_id}+{key}", "no space"),
        (f"{name}+{key_id}+{other_kind}", "Ed25519"),
    ]:
        with pytest.raises(BadNote, match=cause):
            Verifier.parse(text)


@pytest.mark.parametrize("text", ["no newline", "a\ttab\n", "a return\r\n"])
def test_text_that_a_note_cannot_carry_is_not_signed(text):
    with pytest.raises(BadNote):
        SIGNER.sign(text)


def checkpoint_of(*events):
    frontier = Frontier()
    for event in events:
        frontier.append(event)
    return Checkpoint(ORIGIN, frontier.size, frontier.root())


def test_a_checkpoint_extends_only_its_own_past():
    now, proof = checkpoint_of(b"a", b"b"), [leaf_hash(b"b")]
    now.verify_extends(checkpoint_of(b"a"), proof)
    now.verify_extends(checkpoint_of(), [])
    for earlier, cause in [
        (checkpoint_of(b"x"), "does not extend"),
        (checkpoint_of(b"a", b"b", b"c"), "rolled back"),
        (Checkpoint("another.example", 0, EMPTY_ROOT), "different logs"),
    ]:
        with pytest.raises(BadProof, match=cause):
            now.verify_extends(earlier, proof)
