"""`predimem generate`: plans, rollouts with retries, clips, and pictures drawn from stored states."""
