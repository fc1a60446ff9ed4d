"""The `recorder` node, which only listens."""
