"""Recording what a person has decided."""
