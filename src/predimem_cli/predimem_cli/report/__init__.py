"""`predimem report`: reads a run, and writes its page."""
