"""LCMD: the farthest row of the largest cluster, again and again."""

import torch
from torch import Tensor

from dal import progress
from dal.active.query import Picks
from dal.nets.distances import nearest_centre, shrunk_norms

_PREFETCHED = 48


class _Clusters:
    """Each pool row's nearest centre and its squared distance, which is -1 once it is picked."""

    def __init__(self, pool: Tensor, centres: Tensor, capacity: int) -> None:
        self.pool, self.norms = pool, shrunk_norms(pool)
        self.centres, self.capacity = len(centres), len(centres) + capacity
        least, self.owner = nearest_centre(pool, centres, shrunk_norms(centres))
        self.distance = least.add_(self.norms).clamp_min_(0)
        self.prefetched: dict[int, Tensor] = {}

    def sizes(self) -> Tensor:
        return self.distance.new_zeros(self.capacity).index_add_(
            0, self.owner, self.distance.relu()
        )

    def next_row(self) -> tuple[Tensor, Tensor]:
        """The row to pick and the size of its cluster, each of shape (1,)."""
        size, largest = self.sizes().max(0, keepdim=True)
        inside = (self.owner == largest) | (size == 0)  # with only copies left, any will do
        return torch.where(inside, self.distance, -1).argmax(0, keepdim=True), size

    def add_centre(self, row: Tensor) -> None:
        fresh = (self._products(row) + self.norms).add_(self.norms[row]).clamp_min_(0)
        self.owner.masked_fill_(fresh < self.distance, self.centres)
        torch.minimum(self.distance, fresh, out=self.distance).index_fill_(0, row, -1)
        self.centres += 1

    def _block(self, rows: Tensor) -> Tensor:
        return (-2 * self.pool[rows]) @ self.pool.T

    def _products(self, row: Tensor) -> Tensor:
        """On a CPU, one pass over the pool also serves the rows likely to be picked next.

        Those are the far rows of large clusters, several of each: a cluster that loses only an
        outlier stays the largest.
        """
        if row.device.type != "cpu":
            return self._block(row)[0]
        if int(row) not in self.prefetched:
            sizes = self.sizes()
            farthest = torch.zeros_like(sizes).scatter_reduce_(0, self.owner, self.distance, "amax")
            priority = sizes[self.owner] * (self.distance.relu() / farthest[self.owner]) ** 6
            rows = torch.cat(
                [row, priority.nan_to_num_(0).topk(min(_PREFETCHED, len(priority))).indices]
            )
            self.prefetched = dict(zip(rows.tolist(), self._block(rows), strict=True))
        return self.prefetched[int(row)]


def largest_cluster(pool: Tensor, labelled: Tensor, count: int) -> Picks:
    """A cluster's size is its sum of squared distances, and that is a pick's value.

    With no labelled rows it starts from the row farthest from the mean.
    """
    # Filled in place: small results kept among large tables would fragment the heap.
    picks = Picks(pool.new_empty(count, dtype=torch.int64), pool.new_empty(count))
    clusters = _Clusters(pool, labelled if len(labelled) else pool.mean(0, True), count)
    for place in progress.track(range(count), "rows picked"):
        row, value = clusters.next_row()
        if not len(labelled) and place == 0:
            clusters.distance.fill_(torch.inf)  # the mean is no centre
        clusters.add_centre(row)
        picks.rows[place], picks.values[place] = row[0], value[0]
    return picks
