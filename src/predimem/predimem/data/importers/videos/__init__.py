"""Videos with no joints: one file for each camera."""
