name: fuzz
kafka:
  bootstrap.servers: unused.invalid
applications:
  changes:
    topic: changes
    datasources:
      every: {schema: every.avsc, key: [id], key_figures: [small, single, real, money, huge], round: [money]}
      item: {schema: item.avsc, key: [number, item], key_figures: [quantity, amount]}
  strict:
    topic: strict
    unknown_fields: reject
    datasources:
      latest: {schema: every.avsc, key: [id, code], images: after}
  documents:
    topic: documents
    input: documents
    document: number
    version: revision
    datasources:
      head: {schema: every.avsc, key: [id], key_figures: [money, real], fields: {text: /notes/0/text}}
      line:
        schema: item.avsc
        key: [number, item]
        key_figures: [quantity, amount]
        round: [amount]
        rows: items
        fields:
          item: _index
          customer: /customer/id
          amount: {multiply: [quantity, ./price, 0.5]}
        negate_when: {kind: [credit, 7]}
  debezium:
    input: debezium
    decimals: base64
    transaction_topic: shop.transaction
    datasources:
      row:
        schema: every.avsc
        topic: shop.public.every
        key: [id]
        key_figures: [money]
        round: [money]
        time_units: {at_ms: us, time_us: ns}
      part:
        schema: item.avsc
        topic: routed
        key: [number, item]
        key_figures: [amount]
        document: number
        fields: {amount: {multiply: [quantity, price]}}
        negate_when: {kind: credit}
