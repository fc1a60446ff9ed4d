"""`predimem serve`: planner, memory and policy behind openpi's protocol."""
