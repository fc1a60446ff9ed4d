"""The `predimem` command."""
