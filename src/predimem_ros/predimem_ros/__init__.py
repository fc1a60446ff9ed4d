"""What the PrediMem nodes share: conversions, QoS and the graph's description."""
