seeds:
  - name: docks
    description: The places where a bicycle can be left.
    columns:
      - name: code
        description: Painted on the dock's sign.
        data_tests: [unique, not_null]
