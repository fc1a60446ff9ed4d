"""Mrec and Mkey, their service and their journal."""
