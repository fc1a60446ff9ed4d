"""HDF5 files: Cobot Magic, ALOHA and RoboMemArena."""
