"""The paper's five real-robot tasks. `predimem_arena.tasks.twins.suite` lists them."""
