"""What a task is, the shipped suites, and users' task files."""
