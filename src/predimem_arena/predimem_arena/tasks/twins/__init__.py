"""The five twins in the paper's order, and the shell game at each speed."""

from predimem_arena.tasks.twins import breakfast, brush_plates, pour_twice, shell_game, transfer

TWINS = (pour_twice.TASK, brush_plates.TASK, transfer.TASK, shell_game.TASK, breakfast.TASK)
SHELL_SPEEDS = (shell_game.VARIANTS[0], shell_game.TASK, *shell_game.VARIANTS[1:])
