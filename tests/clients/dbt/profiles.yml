shop:
  target: test
  outputs:
    test:
      type: hive
      host: 127.0.0.1
      port: "{{ env_var('SHOP_PORT') | as_number }}"
      schema: "{{ env_var('SHOP_DATABASE') }}"
      threads: 2
