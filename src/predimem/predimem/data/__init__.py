"""Episodes and their labels: recording, import, checks and export."""
