"""What `dal fit` says of a model: its kind, its size, and the error to expect."""

from dal.models.bundle import Bundle, SavedCurve, TargetModel
from dal.words import caution_on_reach, error_text

MATCH = 1.05  # a student matches its surrogate if its error is at most this many times as large


def caution_on_rows(model: Bundle) -> list[str]:
    """A sentence if the model contains its training data, as a Gaussian process does."""
    sentence = (
        "This model holds the rows that it learned from, and gives away their inputs and results "
        "to anyone who has it. For one that does not, add surrogate=network to dal fit."
    )
    if any(getattr(own, "described", None) for own in model.schema.columns):
        sentence = sentence.replace("from, and", "from and the candidates' molecules, and", 1)
    return [sentence] if any(own.kind != "network" for own in model.parts) else []


def describe_target(name: str, model: TargetModel) -> str:
    scores, (params, flops) = model.scores, model.cost

    def text(key: str) -> str:
        return error_text(scores[key], "regression" if model.classes is None else "classification")

    if model.classes is None and scores.get("guess_error") == 0:
        return f"Model of {name!r}: a constant, since all {scores['labels']:,} labels are equal."
    kind = "a small network" if model.kind == "network" else "a Gaussian process"
    lines = [
        f"Model of {name!r}: {kind}, from {scores['labels']:,} labels. It has {params:,} "
        f"parameters, and takes {flops:,} FLOPs a row.",
        f"Held-out rows suggest {text('expected_error')} on new ones."
        + (f" A constant guess has {text('guess_error')}." if "guess_error" in scores else ""),
    ]
    lines += caution_on_reach(scores.get("unreached", 0.0))
    if "surrogate_error" in scores:
        matches = scores["expected_error"] <= MATCH * scores["surrogate_error"]
        surrogate = f"the surrogate, which has {text('surrogate_error')}"
        if matches:
            lines.append(f"It is as accurate as {surrogate}.")
        elif "max_params" in scores:
            limit = f"The limit of {scores['max_params']:,} parameters"
            lines.append(f"{limit} makes it less accurate than {surrogate}.")
        else:
            lines.append(f"It is less accurate than {surrogate}.")
    return "\n".join(lines)


def describe_curve(name: str, curve: SavedCurve) -> str:
    (components, points), scores = curve.basis.vectors.shape, curve.scores
    return (
        f"Model of {name!r}: a curve of {points:,} points in {components} components, from "
        f"{scores['labels']:,} runs.\nHeld-out rows suggest an RMSE of "
        f"{scores['expected_error']:.3g} on new ones. "
        f"The mean curve has {scores['guess_error']:.3g}."
    )
