"""The scripted policy. `SkillsPolicy` is in `predimem_arena.experts.skills.policy`."""
