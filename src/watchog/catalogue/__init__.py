"""What is made from a scan's results: a page, Parquet files, schemas, joins, diffs and exports."""

from watchog.catalogue.entries import Catalogue, Entry, Join
from watchog.catalogue.stored import read_catalogue

__all__ = ["Catalogue", "Entry", "Join", "read_catalogue"]
