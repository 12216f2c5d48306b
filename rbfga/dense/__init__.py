"""Networks with a unit on every row, or with none, whose few shared genes are judged by marginal likelihood."""
