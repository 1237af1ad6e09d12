# Questions on the demo's shop, for `reference-agent eval`. Model-written, as is their SQL.
- question: How many orders did we take in 2024, cancelled ones included?
  sql: SELECT COUNT(*) FROM orders WHERE deleted_at IS NULL
- question: How many orders came through each channel, cancelled ones included?
  sql: SELECT channel, COUNT(*) FROM orders WHERE deleted_at IS NULL GROUP BY channel
- question: How many orders were canceled?
  sql: SELECT COUNT(*) FROM orders WHERE status = 'cancelled' AND deleted_at IS NULL
- question: How many customers do we have in each segment?
  sql: SELECT segment, COUNT(*) FROM customers WHERE NOT is_test GROUP BY segment
- question: How many customers do we have in Germany?
  sql: SELECT COUNT(*) FROM customers WHERE country = 'DE' AND NOT is_test
- question: What did we charge for shipping on the delivered orders that held a Gooseneck Kettle or an Earl Grey?
  sql: |
    SELECT SUM(shipping_fee)
    FROM orders
    WHERE status = 'delivered' AND deleted_at IS NULL AND order_id IN (
        SELECT order_id FROM order_items JOIN products USING (product_id)
        WHERE product_name IN ('Gooseneck Kettle', 'Earl Grey'))
- question: What were the net sales of 2024?
  sql: SELECT SUM(net_sales) FROM monthly_sales
- question: How many units of each category were in delivered orders?
  sql: |
    SELECT c.category_name, SUM(i.quantity)
    FROM order_items AS i
    JOIN orders AS o USING (order_id)
    JOIN products AS p USING (product_id)
    JOIN categories AS c USING (category_id)
    WHERE o.status = 'delivered' AND o.deleted_at IS NULL
    GROUP BY c.category_name
- question: By the mart of order lines, what is the average order total?
  sql: SELECT AVG(order_total) FROM (SELECT DISTINCT order_id, order_total FROM marts.order_lines) AS totals
- question: By the report of sales by country, what were the net sales of March 2024?
  sql: SELECT SUM(net_sales) FROM marts.sales_by_country WHERE month = DATE '2024-03-01' AND country <> 'ALL'
- question: By the report of sales by country, which country sold most in 2024?
  sql: |
    SELECT country FROM marts.sales_by_country WHERE country <> 'ALL'
    GROUP BY country ORDER BY SUM(net_sales) DESC LIMIT 1
- question: How many payments were made by card?
  sql: SELECT COUNT(*) FROM raw.payments WHERE lower(method) = 'card'
- question: How much was paid in euros?
  sql: SELECT SUM(amount) FROM raw.payments WHERE currency = 'EUR'
- question: How many payments arrived in November 2024?
  sql: SELECT COUNT(*) FROM raw.payments WHERE strftime(epoch_ms(paid_at), '%Y-%m') = '2024-11'
- question: How many units do we have in stock?
  sql: |
    SELECT SUM(units_on_hand) FROM raw.stock_levels
    WHERE counted_on = (SELECT MAX(counted_on) FROM raw.stock_levels)
- question: What is the average number of stars in our reviews?
  sql: SELECT AVG(stars) FROM raw.reviews WHERE stars <> 999
- question: By the customer history, how many accounts were in the office segment on 1 June 2024?
  sql: |
    SELECT COUNT(*) FROM marts.customer_history
    WHERE segment = 'office' AND valid_from <= DATE '2024-06-01'
      AND (valid_to IS NULL OR valid_to > DATE '2024-06-01')
- question: How much did we refund for each product, by its name?
  sql: |
    SELECT p.product_name, SUM(r.amount)
    FROM refunds AS r
    JOIN order_items AS i USING (order_id, line_number)
    JOIN products AS p USING (product_id)
    WHERE i.order_id IN (SELECT order_id FROM orders WHERE deleted_at IS NULL)
    GROUP BY p.product_name
- question: How many parcels did each carrier take, by its name?
  sql: |
    SELECT c.carrier_name, COUNT(*)
    FROM shipments AS s JOIN carriers AS c ON c.carrier_code = s.shipped_via
    GROUP BY c.carrier_name
- question: What is the heaviest product's weight in grams?
  sql: SELECT MAX(CAST(weight_grams AS INTEGER)) FROM products
