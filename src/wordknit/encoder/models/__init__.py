"""ERNIE and ZEN around a base model, with their heads and their saved form."""
