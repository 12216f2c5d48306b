"""Which inputs matter to a network."""

import numpy as np

from rbfga.network.model import RBFNetwork

SHUFFLED_ROWS = 400


def relevance(network: RBFNetwork, columns: np.ndarray, target_scale: np.ndarray) -> np.ndarray:
    """Each input's share of the squared change in the outputs when it alone is shuffled."""
    owners = network.encoding.owners
    in_use = np.unique(np.concatenate([group.input_map.positions for group in network.groups]))
    count = int(np.clip(2e8 / (len(in_use) ** 2 * network.n_centers), 20, SHUFFLED_ROWS))
    sample = columns[:, : min(count, max(20, 50_000 // network.n_centers))].copy()
    before, changes = network.outputs(sample), np.zeros(len(network.inputs))
    for position in np.unique(owners[in_use]):
        own = sample[owners == position]
        sample[owners == position] = np.roll(own, 1, axis=1)
        changes[position] = np.square((network.outputs(sample) - before) / target_scale).mean()
        sample[owners == position] = own
    return changes / changes.sum() if changes.sum() > 0 else changes
