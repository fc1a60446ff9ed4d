"""`predimem doctor`. Each module in `checks` is one check; see there for how to add another."""
