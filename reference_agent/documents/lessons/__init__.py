"""What agents have learnt: their suggestions in words, and the pages of accepted queries."""
