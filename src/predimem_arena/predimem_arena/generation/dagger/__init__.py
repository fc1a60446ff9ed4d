"""The skills as a teacher of learned policies: a label for any state, and rollouts that gather them."""
