"""Fine-tuning the encoder on labelled examples, and predicting with the result."""
