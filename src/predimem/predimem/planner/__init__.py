"""S2: the prompt, the answer and the models."""
