"""Which kernel machines join a committee, for a campaign's classes and for TUTOR's teacher."""

from dal.surrogates.committee.blending import Member, Sample
from dal.surrogates.committee.discriminant import discriminant
from dal.surrogates.committee.metric import metric_kernel
from dal.surrogates.committee.ridge import kernels

WIDEST = 1024  # inputs, for the discriminant's eigenvectors


def kernel_machines(data: Sample, *, with_metric: bool) -> list[Member]:
    """The one that learns a metric is the slowest, and the only one that also serves numbers.

    Beside it, few others add anything.
    """
    if not data.has_classes:
        return [metric_kernel(data)]
    members = kernels(data, few=with_metric)
    if data.x.shape[1] <= WIDEST:
        members.append(discriminant(data))
    return [*members, metric_kernel(data)] if with_metric else members
