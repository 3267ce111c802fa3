"""Independent random streams, named by what they are for."""

import hashlib


def derive(*names: int | str) -> int:
    """A 32-bit seed that depends on these names alone, not on what was drawn before."""
    digest = hashlib.sha256("/".join(map(str, names)).encode()).digest()
    return int.from_bytes(digest[:4], "little")
