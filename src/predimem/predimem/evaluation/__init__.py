"""Many episodes, and scores with intervals."""
