"""All that touches ADK or a model."""
