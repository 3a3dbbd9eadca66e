"""Rules with confidences, after AnyBURL (Meilicke et al., 2019): along paths, and with constants.

They are mined for one relation at a time, when it is first asked about, and never saved. So they
are always those of the graph as it is now. Relations are numbered as by `with_inverses`, and a
query asks for the tail.
"""
