"""S2: the loop, the prompt, the answer and the models."""
