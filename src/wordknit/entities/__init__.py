"""Entity and relation vectors: four models, two losses, link prediction."""
