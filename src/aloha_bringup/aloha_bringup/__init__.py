"""The Cobot Magic: its profiles, URDF, drivers, launch and doctor."""
