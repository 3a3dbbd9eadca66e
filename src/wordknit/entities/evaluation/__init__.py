"""Link prediction: held-out triples, their filtered ranks, and the metrics of those."""
