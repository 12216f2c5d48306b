"""Finished runs on disk, a file each, so that a killed comparison goes on where it stopped."""

import json
from dataclasses import dataclass
from pathlib import Path

from rbfga.files import replacing
from rbfga.network.model import RBFNetwork
from rbfga.runner.measuring import Outcome


@dataclass(frozen=True)
class State:
    """Without a folder, nothing is kept."""

    folder: Path | None

    def recall(self, key: str, with_network: bool) -> Outcome | None:
        """None if the run is missing or damaged, and so has to be made."""
        if self.folder is None:
            return None
        try:
            outcome = Outcome(**json.loads((self.folder / f"{key}.json").read_bytes()))
            if with_network:
                outcome.network = RBFNetwork.load(self.folder / f"{key}-network.json")
        except (FileNotFoundError, TypeError, ValueError):
            return None
        return outcome

    def keep(self, key: str, outcome: Outcome) -> None:
        """A failure is not kept, since its cause may pass."""
        if self.folder is None or "failure" in outcome.scores:
            return
        if outcome.network is not None:
            outcome.network.save(self.folder / f"{key}-network.json")
        with replacing(self.folder / f"{key}.json") as temporary:
            temporary.write_text(json.dumps(vars(outcome) | {"network": None}))
