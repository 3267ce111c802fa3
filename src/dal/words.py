"""Lists, counts and errors as a sentence has them."""

from collections.abc import Sequence

BOUND = "\\s*([<>]=?|[\u2264\u2265])\\s*"  # begins a censored result, such as >50


def listed(names: Sequence[str], most: int = 4) -> str:
    """As in "a, b and c", or "a, b and 3 more"."""
    words = [*names[:most], *([f"{len(names) - most:,} more"] if len(names) > most else [])]
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)


def quoted_list(names: Sequence[str]) -> str:
    return listed([*map(repr, names)], 12)


def comma_list(names: Sequence[str], most: int = 12) -> str:
    """As in "a, b, c", for a list after a colon."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def error_text(error: float, task: str) -> str:
    """`error` is an RMSE, or a share of wrong classes."""
    return f"RMSE {error:.3g}" if task == "regression" else f"accuracy {1 - error:.1%}"


def caution_on_reach(unreached: float) -> list[str]:
    """A sentence if many candidates lie farther from the labels than any held-out row did."""
    sentence = (
        f"That holds only near the measured rows. {unreached:.0%} of the candidates lie farther "
        "out, and the error there may be far larger."
    )
    return [sentence] if unreached > 0.25 else []
