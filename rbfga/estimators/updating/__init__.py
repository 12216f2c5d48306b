"""`partial_fit`: learning new rows without the old ones.

Rows drawn from the network's record of where its data lay stand in for that data: there, the correction should be 0.
"""
