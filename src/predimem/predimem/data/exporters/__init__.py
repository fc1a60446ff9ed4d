"""Hands episodes on to other trainers."""
