"""`predimem doctor`. `runner.all_checks` lists its checks."""
