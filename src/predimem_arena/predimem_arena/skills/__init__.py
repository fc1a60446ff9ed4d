"""The scripted policy. `SkillsPolicy` is in `predimem_arena.skills.policy`."""
