# What the shop's accounts ran last month, and how often. `write_query_log` makes a query log of it.
- query: |
    SELECT country, COUNT(*) AS customers FROM customers WHERE NOT is_test GROUP BY country
  runs: {marketing: 9, finance: 3}
- query: |
    SELECT c.segment, COUNT(DISTINCT o.customer_id) AS active_customers
    FROM orders o JOIN customers c ON c.customer_id = o.customer_id
    WHERE c.is_test = FALSE AND o.deleted_at IS NULL
    GROUP BY 1
  runs: {marketing: 14, finance: 6, support: 4}
- query: |
    -- A customer asked where their parcel is.
    SELECT o.order_id, s.shipped_on, s.delivered_on
    FROM customers c JOIN orders o USING (customer_id) JOIN shipments s ON s.order_id = o.order_id
    WHERE NOT c.is_test AND o.deleted_at IS NULL AND c.email = 'someone@example.org'
  runs: {support: 31}
- query: |
    SELECT k.carrier_name, AVG(s.delivered_on - s.shipped_on) AS delivery_days
    FROM shipments s JOIN carriers k ON k.carrier_code = s.shipped_via
    GROUP BY 1
  runs: {support: 8, operations: 12}
- query: |
    SELECT p.product_name, SUM(i.quantity * i.unit_price * (1 - i.discount)) AS merchandise_sales
    FROM order_items i JOIN products p ON p.product_id = i.product_id JOIN orders o ON o.order_id = i.order_id
    WHERE o.deleted_at IS NULL AND o.status <> 'cancelled'
    GROUP BY 1 ORDER BY 2 DESC LIMIT 10
  runs: {finance: 11, marketing: 5, operations: 2}
- query: |
    SELECT channel, COUNT(*) AS orders FROM orders WHERE deleted_at IS NULL GROUP BY channel
  runs: {finance: 7, operations: 9}
- query: |
    SELECT reason_code, SUM(amount) AS refunded FROM refunds GROUP BY reason_code
  runs: {finance: 4, support: 3}
- query: |
    SELECT currency, SUM(amount) AS total FROM raw.payments GROUP BY currency
  runs: {finance: 5}
- query: |
    SELECT * FROM marts.order_lines LIMIT 100
  runs: {finance: 20, marketing: 16, operations: 12}
- query: |
    SELECT * FROM marts.sales_by_country WHERE country <> 'ALL'
  runs: {finance: 6}
- query: |
    SELECT month, SUM(net_sales) FROM monthly_sales GROUP BY month ORDER BY month
  runs: {dashboard: 2880}
- query: |
    SELECT COUNT(*) FROM customers
  runs: {dashboard: 720}
