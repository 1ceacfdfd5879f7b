"""The machine-readable receipt: an in-toto statement in a DSSE envelope, signed with Ed25519."""

import os
from base64 import b64decode, b64encode
from enum import StrEnum
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

import orjson
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from platformdirs import user_config_path

from broker.core.verdict.readiness import EvidenceIdentity
from broker.errors import BrokerError, check_format_version
from broker.tools.receipt.summary import ReceiptReply

SIGNING_KEY_ENV_VAR = "BROKER_SIGNING_KEY"
PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE_PREFIX = "urn:readiness-broker:receipt:v"
RECEIPT_VERSION = 1


class Validity(StrEnum):
    CURRENT = "current"
    OTHER_REVISION = "other_revision"
    ALTERED = "altered"
    UNKNOWN_KEY = "unknown_key"


class ReceiptVerification(NamedTuple):
    validity: Validity
    receipt: dict[str, Any] | None = None
    """Set only if the signature is valid."""


def get_signing_key_path() -> Path:
    return Path(
        os.environ.get(SIGNING_KEY_ENV_VAR) or user_config_path("readiness-broker") / "signing-key.pem"
    ).resolve()


def load_or_create_signing_key(project_directory: Path) -> Ed25519PrivateKey:
    """Load the signing key. On first use, create it and write the public key next to it."""
    path = get_signing_key_path()
    if path.is_relative_to(project_directory):
        raise BrokerError(
            "bad_key", f"The signing key must be outside the project. Set {SIGNING_KEY_ENV_VAR} to such a path."
        )
    if not path.exists():
        _create_key_pair(path)
    return _load_private_key(path)


def load_trusted_keys(files: tuple[Path, ...]) -> list[Ed25519PublicKey]:
    keys = [_load_private_key(get_signing_key_path()).public_key()] if get_signing_key_path().exists() else []
    for file in files:
        try:
            key = pem.load_pem_public_key(file.read_bytes())
        except ValueError as error:
            raise BrokerError("bad_key", f"{file} is not a public key in PEM form.") from error
        if not isinstance(key, Ed25519PublicKey):
            raise BrokerError("bad_key", f"{file} is not an Ed25519 key.")
        keys.append(key)
    return keys


def sign_receipt(receipt: ReceiptReply, key: Ed25519PrivateKey) -> bytes:
    statement = {
        "_type": STATEMENT_TYPE,
        "subject": [{"name": "revision", "digest": {"sha256": receipt["identity"]["revision"]}}],
        "predicateType": f"{PREDICATE_TYPE_PREFIX}{RECEIPT_VERSION}",
        "predicate": receipt,
    }
    payload = orjson.dumps(statement)
    signature = {
        "keyid": _compute_key_id(key.public_key()),
        "sig": b64encode(key.sign(encode_pre_authentication(payload))).decode(),
    }
    envelope = {"payloadType": PAYLOAD_TYPE, "payload": b64encode(payload).decode(), "signatures": [signature]}
    return orjson.dumps(envelope, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def verify_receipt(
    content: bytes, keys: list[Ed25519PublicKey], current_identity: EvidenceIdentity
) -> ReceiptVerification:
    try:
        envelope = orjson.loads(content.decode("utf-8-sig"))
        payload_type, encoded_payload, signatures = (
            envelope["payloadType"],
            envelope["payload"],
            list(envelope["signatures"]),
        )
        key_ids = {signature.get("keyid") for signature in signatures}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BrokerError("not_a_receipt", "The file is not a signed receipt: expected a DSSE envelope.") from error
    if payload_type != PAYLOAD_TYPE or not any(
        _is_signature_valid(key, encoded_payload, candidate) for key in keys for candidate in signatures
    ):
        # `keyid` is not signed, so it is used only to choose between the two failure results.
        has_trusted_key_id = not signatures or key_ids & {_compute_key_id(key) for key in keys}
        return ReceiptVerification(Validity.ALTERED if has_trusted_key_id else Validity.UNKNOWN_KEY)
    statement = orjson.loads(_decode_base64(encoded_payload))
    version = str(statement.get("predicateType")).removeprefix(PREDICATE_TYPE_PREFIX)
    if not version.isdecimal():
        raise BrokerError(
            "not_a_receipt", f"The statement's predicateType does not start with {PREDICATE_TYPE_PREFIX}."
        )
    check_format_version("The receipt", int(version), RECEIPT_VERSION)
    receipt = statement["predicate"]
    # Ignore `observer`: it identifies the signer's browser, which may differ from the verifier's.
    is_current = (
        EvidenceIdentity(**receipt["identity"])._replace(observer=current_identity.observer) == current_identity
    )
    return ReceiptVerification(Validity.CURRENT if is_current else Validity.OTHER_REVISION, receipt)


def encode_pre_authentication(payload: bytes) -> bytes:
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def _is_signature_valid(key: Ed25519PublicKey, payload: Any, signature: Any) -> bool:
    try:
        key.verify(_decode_base64(signature["sig"]), encode_pre_authentication(_decode_base64(payload)))
    except (InvalidSignature, ValueError, LookupError, TypeError, AttributeError):
        return False
    return True


def _decode_base64(text: str) -> bytes:
    """Decode standard or URL-safe base64. DSSE allows both."""
    return b64decode(text.replace("-", "+").replace("_", "/") + "=" * (-len(text) % 4), validate=True)


def _compute_key_id(key: Ed25519PublicKey) -> str:
    return sha256(key.public_bytes_raw()).hexdigest()


def _load_private_key(path: Path) -> Ed25519PrivateKey:
    try:
        key = pem.load_pem_private_key(path.read_bytes(), password=None)
    except (ValueError, TypeError) as error:
        raise BrokerError("bad_key", f"{path} is not an unencrypted private key in PEM form.") from error
    if not isinstance(key, Ed25519PrivateKey):
        raise BrokerError("bad_key", f"{path} is not an Ed25519 key.")
    return key


def _create_key_pair(path: Path) -> None:
    public_path = path.with_suffix(".pub")
    # Check `public_path` before `path`, because another process may be creating the pair concurrently.
    if public_path == path or (public_path.exists() and not path.exists()):
        raise BrokerError("bad_key", f"The new public key would replace {public_path}. Use another key path.")
    key = Ed25519PrivateKey.generate()
    path.parent.mkdir(parents=True, exist_ok=True)
    # A temporary file has mode 0600, and `os.link` fails instead of overwriting a concurrently created key.
    with NamedTemporaryFile(dir=path.parent) as temp_file:
        temp_file.write(key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()))
        temp_file.flush()
        try:
            os.link(temp_file.name, path)
        except FileExistsError:
            return
    public_pem = key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)
    public_path.write_bytes(public_pem)
