CREATE TABLE customers (id INTEGER PRIMARY KEY, email TEXT, tier TEXT);
CREATE TABLE products (product_id INTEGER PRIMARY KEY, category TEXT, price REAL);
CREATE TABLE coupons (id INTEGER PRIMARY KEY, code TEXT, percent INTEGER);
CREATE TABLE depots (id INTEGER PRIMARY KEY, region TEXT);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, product_id INTEGER,
    origin INTEGER, promo INTEGER, status TEXT, total REAL, placed_on DATE);
CREATE VIEW paid_orders AS SELECT id, total FROM orders WHERE status = 'paid';

WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12)
INSERT INTO customers SELECT i, 'user' || i || '@example.com', iif(i % 3, 'basic', 'gold') FROM n;
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 15)
INSERT INTO products SELECT 100 + i, iif(i % 2, 'tea', 'coffee'), 3 + i * 1.25 FROM n;
INSERT INTO coupons VALUES (1, 'SPRING', 10), (2, 'AUTUMN', 15), (3, 'WELCOME', 5), (4, 'STAFF', 20);
INSERT INTO depots VALUES (1, 'north'), (2, 'north'), (3, 'south'), (4, 'south');
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60)
INSERT INTO orders SELECT i, i % 12 + 1, 101 + i % 15, 1 + i % 7 % 3,
    CASE i % 5 WHEN 0 THEN 1 WHEN 1 THEN 2 END, iif(i % 4, 'paid', 'refunded'), i * 2.5,
    date('2025-10-01', '+' || i || ' days') FROM n;
