"""What every layer shares: messages, protocols, the robot profile, configuration, files and errors."""
