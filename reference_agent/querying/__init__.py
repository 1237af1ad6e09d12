"""`query`: running anyone's SELECT safely, and measuring what each finding costs."""
