# The shop's dbt manifest, cut down to the fields that are read, and in YAML to be legible.
# The demo saves it as manifest.json, and builds the schema `marts` from its models in this order.

metadata: {dbt_schema_version: "https://schemas.getdbt.com/dbt/manifest/v12.json", project_name: shop}

sources:
  source.shop.app.customers: &app {resource_type: source, source_name: app, schema: main, name: customers}
  source.shop.app.orders: {<<: *app, name: orders}
  source.shop.app.order_items: {<<: *app, name: order_items}
  source.shop.feeds.payments: &feed
    resource_type: source
    source_name: feeds
    schema: raw
    name: payments
    description: One row for each payment, as the payment service reports it.
    meta: {owner: Finance}
    columns:
      payment_id: {description: The service's number for it.}
      order_id: {description: The order that was paid.}
      amount: {description: What the customer was charged.}
      currency: {description: The ISO code of the customer's currency.}
      method: {description: How the customer paid.}
      paid_at: {description: When the money was taken.}
  source.shop.feeds.stock_levels:
    <<: *feed
    name: stock_levels
    description: The depot's weekly count of each product.
    meta: {owner: Logistics}
    columns:
      counted_on: {description: The Sunday of the count.}
      product_id: {description: What was counted.}
      units_on_hand: {description: Units on the shelves.}
  source.shop.feeds.reviews:
    <<: *feed
    name: reviews
    description: Product reviews from the review site.
    meta: {owner: Marketing}
    columns:
      review_id: {description: The site's number for it.}
      product_id: {description: What was reviewed.}
      reviewed_on: {description: The day it was posted.}
      signed_as: {description: What the reviewer is called on the site., meta: {pii: true}}
      stars: {description: From one to five.}

nodes:
  model.shop.order_lines: &model
    resource_type: model
    schema: marts
    name: order_lines
    description: One row for each line of a real sale. Start here for questions on sales.
    meta: {owner: Analytics}
    tags: [sales]
    depends_on: {nodes: [source.shop.app.orders, source.shop.app.order_items, source.shop.app.customers]}
    compiled_code: |
      SELECT
          o.order_id,
          i.line_number,
          CAST(o.ordered_at AS DATE) AS ordered_on,
          o.customer_id,
          i.product_id,
          o.channel,
          i.quantity,
          CAST(i.quantity * i.unit_price * (1 - i.discount) AS DECIMAL(10, 2)) AS net_amount,
          CAST(SUM(i.quantity * i.unit_price * (1 - i.discount)) OVER (PARTITION BY o.order_id)
              + o.shipping_fee AS DECIMAL(10, 2)) AS order_total
      FROM main.orders AS o
      JOIN main.order_items AS i ON i.order_id = o.order_id
      LEFT JOIN main.customers AS c ON c.customer_id = o.customer_id
      WHERE o.deleted_at IS NULL AND o.status <> 'cancelled' AND c.is_test IS NOT TRUE
      ORDER BY 1, 2
    columns:
      order_id: {description: The order that the line is in.}
      line_number: {description: Position in the order.}
      ordered_on: {description: The day of checkout.}
      customer_id: {description: The account that ordered.}
      product_id: {description: What was bought.}
      channel: {description: How the order reached the shop.}
      quantity: {description: Number of units.}
      net_amount: {description: "The line's value in euros, after discount."}
      order_total: {description: "What the customer owes in euros, with delivery."}

  model.shop.customer_history:
    <<: *model
    name: customer_history
    description: Each customer's segment over time.
    tags: [customers]
    depends_on: {nodes: [source.shop.app.customers]}
    compiled_code: |
      WITH moved AS (
          SELECT *, CASE WHEN customer_id % 3 = 0 THEN signed_up_on + 30 + customer_id % 45 END AS moved_on
          FROM main.customers
          WHERE NOT is_test
      )
      SELECT
          customer_id,
          CASE segment WHEN 'office' THEN 'consumer' ELSE 'office' END AS segment,
          signed_up_on AS valid_from,
          moved_on AS valid_to
      FROM moved
      WHERE moved_on IS NOT NULL
      UNION ALL
      SELECT customer_id, segment, COALESCE(moved_on, signed_up_on), NULL FROM moved
      ORDER BY 1, 3
    columns:
      customer_id: {description: The account.}
      segment: {description: The kind of buyer that it then was.}
      valid_from: {description: The first day in the segment.}
      valid_to: {description: The day it left the segment.}

  model.shop.sales_by_country:
    <<: *model
    name: sales_by_country
    description: Net sales by month and country, for the board's report.
    depends_on: {nodes: [model.shop.order_lines, source.shop.app.customers]}
    compiled_code: |
      SELECT
          CAST(date_trunc('month', l.ordered_on) AS DATE) AS month,
          COALESCE(c.country, 'ALL') AS country,
          SUM(l.net_amount) AS net_sales
      FROM marts.order_lines AS l
      JOIN main.customers AS c ON c.customer_id = l.customer_id
      GROUP BY date_trunc('month', l.ordered_on), ROLLUP (c.country)
      ORDER BY 1, 2
    columns:
      month: {description: The month's first day.}
      country: {description: Where the invoice went.}
      net_sales: {description: "In euros, after discounts."}

  model.shop.best_sellers:
    <<: *model
    name: best_sellers
    description: The ten products of which most units were sold.
    deprecation_date: "2024-10-01"
    depends_on: {nodes: [model.shop.order_lines]}
    compiled_code: |
      SELECT product_id, CAST(SUM(quantity) AS INTEGER) AS units
      FROM marts.order_lines
      GROUP BY 1
      ORDER BY 2 DESC, 1
      LIMIT 10
    columns:
      product_id: {description: The product.}
      units: {description: Units sold.}

  test.shop.unique_order_lines: &test
    resource_type: test
    name: unique_order_lines
    attached_node: model.shop.order_lines
    test_metadata: {name: unique_combination_of_columns, kwargs: {combination_of_columns: [order_id, line_number]}}
  test.shop.positive_order_lines_net_amount:
    <<: *test
    name: positive_order_lines_net_amount
    test_metadata: {name: expression_is_true, kwargs: {expression: net_amount > 0}}
  test.shop.not_null_order_lines_customer_id:
    <<: *test
    name: not_null_order_lines_customer_id
    test_metadata: {name: not_null, kwargs: {column_name: customer_id}}
  # The data refutes this one: the shop takes orders by phone too.
  test.shop.accepted_values_order_lines_channel:
    <<: *test
    name: accepted_values_order_lines_channel
    test_metadata: {name: accepted_values, kwargs: {column_name: channel, values: [web, app]}}
  test.shop.relationships_payments_order_id:
    <<: *test
    name: relationships_payments_order_id
    attached_node: source.shop.feeds.payments
    depends_on: {nodes: [source.shop.app.orders, source.shop.feeds.payments]}
    test_metadata: {name: relationships, kwargs: {column_name: order_id, field: order_id}}

exposures:
  exposure.shop.board_report:
    name: board_report
    label: Board report
    type: dashboard
    owner: {name: Finance}
    depends_on: {nodes: [model.shop.sales_by_country]}

semantic_models:
  semantic_model.shop.order_lines:
    name: order_lines
    primary_entity: line
    depends_on: {nodes: [model.shop.order_lines]}
    dimensions: [{name: channel, type: categorical}]
    measures: [{name: net_amount, agg: sum}, {name: orders, agg: count_distinct, expr: order_id}]

metrics:
  metric.shop.revenue: &metric
    name: revenue
    label: Revenue
    description: The value of real sales in euros, after discounts and without delivery.
    type: simple
    type_params: {measure: {name: net_amount}}
    depends_on: {nodes: [semantic_model.shop.order_lines]}
  metric.shop.order_count:
    <<: *metric
    name: order_count
    label: Number of orders
    description: The orders that count as sales.
    type_params: {measure: {name: orders}}
  metric.shop.revenue_per_order:
    name: revenue_per_order
    label: Revenue per order
    description: Revenue divided by the number of orders.
    type: ratio
    type_params: {numerator: {name: revenue}, denominator: {name: order_count}}
    depends_on: {nodes: [metric.shop.revenue, metric.shop.order_count]}
