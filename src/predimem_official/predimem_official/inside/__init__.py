"""What runs under the checkout's Python. That may be 3.8 with NumPy 1, so nothing here imports the rest of PrediMem."""
