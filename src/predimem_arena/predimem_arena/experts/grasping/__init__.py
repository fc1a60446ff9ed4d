"""Grasps for generated demonstrations: a point cloud, a sampler, and filters for reach and collision."""
