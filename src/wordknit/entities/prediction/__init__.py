"""Link prediction: the signals, their blend, probabilities, and the queries that show them."""
