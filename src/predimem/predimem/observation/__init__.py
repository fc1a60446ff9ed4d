"""From raw camera and joint messages to what the models read."""
