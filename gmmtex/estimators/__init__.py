"""The estimators, their encoder, and model files."""
