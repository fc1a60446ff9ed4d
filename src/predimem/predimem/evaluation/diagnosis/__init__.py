"""What an episode leaves for its report, and the rules that name the first cause of a failure."""
