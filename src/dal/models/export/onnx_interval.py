"""`dal.surrogates.transform.Transform` as nodes of an ONNX graph, in float64."""

from dal.models.export.onnx_graph import Graph
from dal.surrogates.protocol import LEVEL
from dal.surrogates.transform import Transform, one_sided


def _inverse(add: Graph, transform: Transform, value: str) -> str:
    if transform.power != 1:
        signed = add("Mul", value, transform.sign)
        inside = add("Clip", signed, *transform.curved_between)
        base = add("Add", add("Mul", inside, transform.power), 1.0)
        exponent = add("Div", add("Log", base), transform.power) if transform.power else inside
        line = add("Add", add("Div", add("Sub", signed, inside), base), 1.0)
        distance = add("Mul", add("Exp", exponent), line)
        value = add("Add", add("Mul", distance, transform.scale), transform.origin)
    return add("Clip", value, transform.low, transform.high)


def add_interval(add: Graph, transform: Transform, centre: str, half_width: str) -> tuple[str, str]:
    """The centre and half-width of an interval in the target's units, from latent ones."""
    lowest, low, median, high, highest = (
        _inverse(add, transform, add("Add", centre, add("Mul", half_width, step)))
        for step in (-1.0, -one_sided(LEVEL), 0.0, one_sided(LEVEL), 1.0)
    )

    def half_of(upper: str | float, lower: str | float) -> str:
        return add("Mul", add("Sub", upper, lower), 0.5)

    from_below = add("Max", add("Sub", median, transform.low), half_of(high, transform.low))
    from_above = add("Max", add("Sub", transform.high, median), half_of(transform.high, low))
    half = add("Min", half_of(highest, lowest), from_below, from_above)
    raised = add("Max", median, add("Add", half, transform.low))
    return add("Min", raised, add("Sub", transform.high, half)), half
