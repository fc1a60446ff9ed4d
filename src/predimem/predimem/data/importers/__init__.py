"""Bringing recordings of other formats into a dataset."""
