"""BigQuery as strict as its documentation: Google's own analyzer, and the service's rules on top of it.

`StrictBigQuery` serves tables of any claimed size. `JudgedEmulator` holds the emulator to the same rules.
"""
