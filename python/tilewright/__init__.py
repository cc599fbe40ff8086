"""Tunes TileLang kernels, looks up their best configs, and launches them from bundles. docs/python.md is the manual."""

from tilewright._catalog import Answer, Catalog, Kernel, best
from tilewright._errors import Error, Miss, OtherDevice, Stale
from tilewright._files import search_spaces
from tilewright._tuning import Result, export, tune

__all__ = [
    "Answer",
    "Catalog",
    "Error",
    "Kernel",
    "Miss",
    "OtherDevice",
    "Result",
    "Stale",
    "best",
    "export",
    "search_spaces",
    "tune",
]
