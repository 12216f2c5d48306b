"""From champions to a front of networks with final weights."""
