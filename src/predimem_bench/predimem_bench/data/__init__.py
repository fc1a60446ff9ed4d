"""`predimem bench data`."""
