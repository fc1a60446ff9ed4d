"""Stand-ins for the leader arms and the person who holds them."""
