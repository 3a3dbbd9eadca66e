"""ERNIE and ZEN around any base model, and the heads for pretraining and for tasks."""
