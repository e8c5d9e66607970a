"""Annotating a whole data lake into a folder that each later scan brings up to date."""

from watchog.scan.run import Summary, scan

__all__ = ["Summary", "scan"]
