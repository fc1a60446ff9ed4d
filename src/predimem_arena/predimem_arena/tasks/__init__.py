"""One declaration a file. `predimem_arena.catalogue` lists them."""
