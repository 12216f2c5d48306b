"""Tables on disk: `read_table`, then `select` for a fit or `match` for a prediction, and `write_table`."""

from rbfga.tables.matching import match
from rbfga.tables.selection import Dataset, select
from rbfga.tables.table import Table, read_table
from rbfga.tables.writing import write_table

__all__ = ["Dataset", "Table", "match", "read_table", "select", "write_table"]
