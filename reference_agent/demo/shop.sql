-- The schema `main`: the shop's own tables. As in most real databases, only some of the joins are declared.

CREATE TABLE categories (
    category_id INTEGER PRIMARY KEY,
    category_name TEXT NOT NULL,
    parent_category_id INTEGER REFERENCES categories (category_id)
);
CREATE TABLE products (
    product_id INTEGER PRIMARY KEY,
    sku TEXT NOT NULL UNIQUE,
    product_name TEXT NOT NULL,
    category_id INTEGER NOT NULL REFERENCES categories (category_id),
    list_price DECIMAL(8, 2) NOT NULL,
    weight_grams TEXT NOT NULL,
    discontinued_on DATE
);
CREATE TABLE customers (
    customer_id INTEGER PRIMARY KEY,
    full_name TEXT NOT NULL,
    email TEXT NOT NULL UNIQUE,
    country TEXT NOT NULL,
    segment TEXT NOT NULL,
    signed_up_on DATE NOT NULL,
    loyalty_tier TEXT,
    is_test BOOLEAN NOT NULL
);
CREATE TABLE carriers (
    carrier_code TEXT PRIMARY KEY,
    carrier_name TEXT NOT NULL,
    promised_days INTEGER NOT NULL
);
CREATE TABLE orders (
    order_id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL,
    ordered_at TIMESTAMP NOT NULL,
    status TEXT NOT NULL,
    channel TEXT NOT NULL,
    shipping_fee DECIMAL(8, 2) NOT NULL,
    deleted_at TIMESTAMP
);
CREATE TABLE order_items (
    order_id INTEGER NOT NULL REFERENCES orders (order_id),
    line_number INTEGER NOT NULL,
    product_id INTEGER NOT NULL REFERENCES products (product_id),
    quantity INTEGER NOT NULL,
    unit_price DECIMAL(8, 2) NOT NULL,
    discount DECIMAL(3, 2) NOT NULL,
    PRIMARY KEY (order_id, line_number)
);
CREATE TABLE shipments (
    shipment_id INTEGER PRIMARY KEY,
    order_id INTEGER NOT NULL,
    shipped_via TEXT NOT NULL,
    shipped_on DATE NOT NULL,
    delivered_on DATE
);
CREATE TABLE refunds (
    refund_id INTEGER PRIMARY KEY,
    order_id INTEGER NOT NULL,
    line_number INTEGER NOT NULL,
    reason_code TEXT NOT NULL,
    amount DECIMAL(8, 2) NOT NULL,
    refunded_on DATE NOT NULL
);
CREATE VIEW monthly_sales AS
SELECT
    CAST(date_trunc('month', o.ordered_at) AS DATE) AS month,
    o.channel,
    COUNT(DISTINCT o.order_id) AS order_count,
    ROUND(SUM(i.quantity * i.unit_price * (1 - i.discount)), 2) AS net_sales
FROM orders AS o
JOIN order_items AS i ON i.order_id = o.order_id
WHERE o.status <> 'cancelled' AND o.deleted_at IS NULL
GROUP BY 1, 2;

INSERT INTO categories VALUES
    (1, 'Tea', NULL),
    (2, 'Teaware', NULL);
INSERT INTO categories VALUES
    (3, 'Black tea', 1),
    (4, 'Green tea', 1),
    (5, 'Oolong', 1),
    (6, 'Herbal', 1),
    (7, 'Pots and kettles', 2),
    (8, 'Cups and tools', 2);

INSERT INTO carriers VALUES
    ('PLVR', 'Plover Post', 5),
    ('HRON', 'Heron Parcels', 3),
    ('SWFT', 'Swift Overnight', 1),
    ('ALBA', 'Albatross Freight', 7);

INSERT INTO products VALUES
    (101, 'BLK-ASM-250', 'Assam Second Flush', 3, 12.5, '250', NULL),
    (102, 'BLK-DAR-100', 'Darjeeling First Flush', 3, 16.0, '100', NULL),
    (103, 'BLK-EGR-250', 'Earl Grey', 3, 9.9, '250', NULL),
    (104, 'BLK-BRK-500', 'Breakfast Blend', 3, 14.5, '500', NULL),
    (105, 'BLK-LAP-100', 'Lapsang Souchong', 3, 8.4, '100', '2024-09-30'),
    (106, 'GRN-SEN-100', 'Sencha', 4, 11.0, '100', NULL),
    (107, 'GRN-MAT-030', 'Ceremonial Matcha', 4, 24.0, '30', NULL),
    (108, 'GRN-JAS-125', 'Jasmine Pearls', 4, 18.5, '125', NULL),
    (109, 'GRN-GEN-200', 'Genmaicha', 4, 10.2, '200', NULL),
    (110, 'OOL-TGY-100', 'Tieguanyin', 5, 15.0, '100', NULL),
    (111, 'OOL-DHP-050', 'Da Hong Pao', 5, 21.0, '50', NULL),
    (112, 'OOL-ALI-075', 'Alishan High Mountain', 5, 19.5, '75', NULL),
    (113, 'HRB-ROO-250', 'Rooibos', 6, 7.5, '250', NULL),
    (114, 'HRB-CHA-080', 'Chamomile Flowers', 6, 5.9, '80', NULL),
    (115, 'HRB-MNT-080', 'Peppermint Leaf', 6, 4.9, '80', NULL),
    (116, 'HRB-WIN-150', 'Winter Spice', 6, 8.9, '150', '2024-03-31'),
    (117, 'POT-IRN-001', 'Cast Iron Teapot', 7, 64.0, '1650', NULL),
    (118, 'POT-GLS-001', 'Glass Teapot', 7, 29.0, '420', NULL),
    (119, 'POT-KTL-001', 'Gooseneck Kettle', 7, 89.0, '1100', NULL),
    (120, 'POT-GAI-001', 'Porcelain Gaiwan', 7, 22.0, '180', NULL),
    (121, 'CUP-STN-002', 'Stoneware Cups, Pair', 8, 26.0, '560', NULL),
    (122, 'CUP-WSK-001', 'Bamboo Whisk', 8, 13.5, '40', NULL),
    (123, 'CUP-INF-001', 'Steel Infuser', 8, 6.5, '60', NULL),
    (124, 'CUP-TIN-001', 'Storage Tin', 8, 7.0, '140', NULL);
