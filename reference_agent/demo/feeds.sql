-- The schema `raw`: what outside services deliver, with their usual faults.

CREATE SCHEMA raw;

CREATE TABLE raw.payments AS
WITH due AS (
    SELECT
        order_id,
        ordered_at,
        ['EUR', 'EUR', 'EUR', 'EUR', 'EUR', 'SEK', 'CZK'][customer_id % 7 + 1] AS currency,
        SUM(quantity * unit_price * (1 - discount)) + shipping_fee AS euros
    FROM orders JOIN order_items USING (order_id)
    WHERE status <> 'cancelled' AND deleted_at IS NULL
    GROUP BY order_id, ordered_at, customer_id, shipping_fee
)
SELECT
    CAST(700000 + row_number() OVER (ORDER BY order_id) AS INTEGER) AS payment_id,
    order_id,
    CAST(euros * CASE currency WHEN 'SEK' THEN 11.4 WHEN 'CZK' THEN 25.1 ELSE 1 END AS DECIMAL(10, 2)) AS amount,
    currency,
    ['card', 'card', 'card', 'card', 'Card', 'CARD', 'transfer', 'transfer', 'Transfer', 'wallet', 'wallet'][
        order_id % 11 + 1
    ] AS method,
    epoch_ms(ordered_at) + 4000 + order_id % 900 * 37 AS paid_at
FROM due
ORDER BY order_id;

CREATE TABLE raw.payments_backup AS FROM raw.payments WHERE epoch_ms(paid_at) < '2024-11-01';

CREATE TABLE raw.stock_levels AS
SELECT
    DATE '2024-01-07' + CAST(7 * week AS INTEGER) AS counted_on,
    product_id,
    CAST(60 + product_id * 37 % 400 - (week + product_id) % 13 * 4 AS INTEGER) AS units_on_hand
FROM products, range(52) AS weeks(week)
ORDER BY 1, 2;

CREATE TABLE raw.reviews AS
SELECT
    CAST(9000 + row_number() OVER (ORDER BY order_id) AS INTEGER) AS review_id,
    product_id,
    CAST(ordered_at AS DATE) + 9 AS reviewed_on,
    ['quiet-heron', 'kettle-on', 'leaf-lover', 'steeped', 'second-cup'][customer_id % 5 + 1] AS signed_as,
    [5, 4, 5, 3, 4, 5, 2, 4, 5, 1, 4, 999, 999][order_id % 13 + 1] AS stars
FROM orders JOIN order_items USING (order_id)
WHERE status = 'delivered' AND line_number = 1 AND order_id % 3 = 0 AND ordered_at < '2024-12-20'
ORDER BY order_id;
