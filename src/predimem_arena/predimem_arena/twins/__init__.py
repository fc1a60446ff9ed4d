"""The paper's five real-robot tasks. `predimem_arena.twins.suite` lists them."""
