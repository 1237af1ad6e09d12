-- The descriptions that the database itself carries, which the demo shows without a model.

COMMENT ON TABLE categories IS 'The tree of product categories, two levels deep.';
COMMENT ON COLUMN categories.category_id IS 'The category''s number.';
COMMENT ON COLUMN categories.category_name IS 'As shown in the shop''s menu.';
COMMENT ON COLUMN categories.parent_category_id IS 'The category above it; null at the top.';

COMMENT ON TABLE products IS 'One row for each tea or piece of teaware that has been on sale.';
COMMENT ON COLUMN products.product_id IS 'The product''s number.';
COMMENT ON COLUMN products.sku IS 'Stock code.';
COMMENT ON COLUMN products.product_name IS 'As shown in the shop.';
COMMENT ON COLUMN products.category_id IS 'The category that lists it.';
COMMENT ON COLUMN products.list_price IS 'Current price in euros.';
COMMENT ON COLUMN products.weight_grams IS 'Weight of one unit.';
COMMENT ON COLUMN products.discontinued_on IS 'Null while it is on sale.';

COMMENT ON TABLE customers IS 'One row for each customer account.';
COMMENT ON COLUMN customers.customer_id IS 'The account''s number.';
COMMENT ON COLUMN customers.full_name IS 'Given and family name.';
COMMENT ON COLUMN customers.email IS 'Login and contact address.';
COMMENT ON COLUMN customers.country IS 'Where invoices go.';
COMMENT ON COLUMN customers.segment IS 'The kind of buyer.';
COMMENT ON COLUMN customers.signed_up_on IS 'The day the account was opened.';
COMMENT ON COLUMN customers.loyalty_tier IS 'Not in use.';
COMMENT ON COLUMN customers.is_test IS 'Whether staff opened it to try the shop out.';

COMMENT ON TABLE carriers IS 'The parcel services that deliver orders.';
COMMENT ON COLUMN carriers.carrier_code IS 'Four-letter code.';
COMMENT ON COLUMN carriers.carrier_name IS 'Trading name.';
COMMENT ON COLUMN carriers.promised_days IS 'The delivery time in its contract.';

COMMENT ON TABLE orders IS 'One row for each order placed in 2024, cancelled ones included.';
COMMENT ON COLUMN orders.order_id IS 'The number on the receipt.';
COMMENT ON COLUMN orders.customer_id IS 'The account that ordered.';
COMMENT ON COLUMN orders.ordered_at IS 'Time of checkout, in UTC.';
COMMENT ON COLUMN orders.status IS 'How far the order has come.';
COMMENT ON COLUMN orders.channel IS 'How it reached the shop.';
COMMENT ON COLUMN orders.shipping_fee IS 'Delivery charge in euros.';
COMMENT ON COLUMN orders.deleted_at IS 'When support removed it.';

COMMENT ON TABLE order_items IS 'The lines of each order: a product, its quantity and its price.';
COMMENT ON COLUMN order_items.order_id IS 'The order that the line is in.';
COMMENT ON COLUMN order_items.line_number IS 'Position in the order.';
COMMENT ON COLUMN order_items.product_id IS 'What was bought.';
COMMENT ON COLUMN order_items.quantity IS 'Number of units.';
COMMENT ON COLUMN order_items.unit_price IS 'In euros.';
COMMENT ON COLUMN order_items.discount IS 'Reduction on the line.';

COMMENT ON TABLE shipments IS 'One row for each parcel handed to a carrier.';
COMMENT ON COLUMN shipments.shipment_id IS 'The parcel''s number.';
COMMENT ON COLUMN shipments.order_id IS 'The order inside.';
COMMENT ON COLUMN shipments.shipped_via IS 'The carrier that took it.';
COMMENT ON COLUMN shipments.shipped_on IS 'The day it left the warehouse.';
COMMENT ON COLUMN shipments.delivered_on IS 'The day it arrived.';

COMMENT ON TABLE refunds IS 'Money paid back for order lines.';
COMMENT ON COLUMN refunds.refund_id IS 'The number on the credit note.';
COMMENT ON COLUMN refunds.order_id IS 'The order concerned.';
COMMENT ON COLUMN refunds.line_number IS 'The line of that order.';
COMMENT ON COLUMN refunds.reason_code IS 'Why it was refunded.';
COMMENT ON COLUMN refunds.amount IS 'In euros.';
COMMENT ON COLUMN refunds.refunded_on IS 'The day it was paid.';

COMMENT ON VIEW monthly_sales IS 'Orders and net sales by month and channel, without cancelled orders.';
COMMENT ON COLUMN monthly_sales.month IS 'The month''s first day.';
COMMENT ON COLUMN monthly_sales.channel IS 'As in `orders`.';
COMMENT ON COLUMN monthly_sales.order_count IS 'Orders placed in the month.';
COMMENT ON COLUMN monthly_sales.net_sales IS 'In euros, after discounts.';
