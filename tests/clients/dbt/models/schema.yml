version: 2
models:
  - name: known
    description: What has come in
    columns:
      - name: id
        description: The order's number
        data_tests: [unique, not_null]
      - name: batch
        data_tests:
          - accepted_values: {arguments: {values: [1], quote: false}}
  - name: customers
    description: Who has paid
    columns:
      - name: customer
        description: The customer's name
        data_tests:
          - relationships: {arguments: {to: "ref('orders')", field: customer}}
