"""The page that `predimem report` writes."""
