"""The measurements behind `predimem bench`."""
