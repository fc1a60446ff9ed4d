"""The operator's web page, and the node that serves it."""
