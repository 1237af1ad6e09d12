"""From definitions to SQL."""
