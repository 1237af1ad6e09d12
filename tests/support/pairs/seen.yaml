# Model-written, by the author of the rules. {role} is a name, and <role> the filter of that table's first trap.
- question: How many customers do we have?
  right: SELECT COUNT(*) FROM {parties} WHERE <parties>
  naive: SELECT COUNT(*) FROM {parties}
- question: How many customers are in each segment?
  right: SELECT {parties.segment}, COUNT(*) FILTER (WHERE <parties>) FROM {parties} GROUP BY 1
  naive: SELECT {parties.segment}, COUNT(*) FROM {parties} GROUP BY 1
- question: List the trade customers.
  right: WITH live AS (SELECT * FROM {parties} WHERE <parties>) SELECT {parties.id} FROM live WHERE {parties.segment} = 'trade'
  naive: WITH c AS (SELECT * FROM {parties}) SELECT {parties.id} FROM c WHERE {parties.segment} = 'trade'
- question: Revenue in dollars by customer segment
  right: SELECT {parties.segment}, SUM(o.{events.converted}) FROM {events} o JOIN {parties} c ON c.{parties.id} = o.{events.party} WHERE <parties> GROUP BY ALL
  naive: SELECT {parties.segment}, SUM(o.{events.converted}) FROM {events} o JOIN {parties} c ON c.{parties.id} = o.{events.party} GROUP BY ALL
- question: How many orders were placed by retail customers?
  right: SELECT COUNT(*) FROM {events} WHERE {events.party} IN (SELECT {parties.id} FROM {parties} WHERE <parties> AND {parties.segment} = 'retail')
  naive: SELECT COUNT(*) FROM {events} WHERE {events.party} IN (SELECT {parties.id} FROM {parties} WHERE {parties.segment} = 'retail')
- question: Which customers never ordered?
  right: SELECT c.{parties.id} FROM {parties} c LEFT JOIN {events} o ON o.{events.party} = c.{parties.id} WHERE o.{events.id} IS NULL AND <parties>
  naive: SELECT c.{parties.id} FROM {parties} c WHERE NOT EXISTS (SELECT 1 FROM {events} o WHERE o.{events.party} = c.{parties.id})
- question: How many customers are in Germany?
  right: SELECT COUNT(*) FROM {parties} WHERE <parties> AND LOWER(TRIM({parties.country})) = 'germany'
  naive: SELECT COUNT(*) FROM {parties} WHERE <parties> AND {parties.country} = 'Germany'
- question: How many VIPs live in France or Spain?
  right: SELECT COUNT(*) FROM {parties} WHERE <parties> AND {parties.country} IN ('France', 'france', 'Spain')
  naive: SELECT COUNT(*) FROM {parties} WHERE <parties> AND {parties.country} IN ('France', 'Spain')
- question: Customers outside Germany
  right: SELECT COUNT(*) FROM (SELECT UPPER(TRIM({parties.country})) AS c FROM {parties} WHERE <parties>) t WHERE c <> 'GERMANY'
  naive: SELECT COUNT(*) FROM {parties} WHERE <parties> AND UPPER({parties.country}) <> 'GERMANY'
- question: Customers by country
  right: SELECT LOWER(TRIM({parties.country})) AS land2, COUNT(*) FROM {parties} WHERE <parties> GROUP BY land2
  naive: SELECT {parties.country}, COUNT(*) FROM {parties} WHERE <parties> GROUP BY {parties.country}
- question: In how many countries do we have customers?
  right: SELECT COUNT(DISTINCT LOWER(TRIM({parties.country}))) FROM {parties} WHERE <parties>
  naive: SELECT COUNT(DISTINCT {parties.country}) FROM {parties} WHERE <parties>
- question: How many orders were canceled?
  right: SELECT COUNT(*) FROM {events} WHERE {events.status} IN ('cancelled', 'canceled')
  naive: SELECT COUNT(*) FROM {events} WHERE {events.status} = 'canceled'
- question: Revenue in dollars without cancelled orders
  right: SELECT SUM({events.converted}) FROM {events} WHERE {events.status} <> 'cancelled'
  naive: SELECT SUM({events.converted}) FROM {events} WHERE {events.status} <> 'Cancelled'
- question: What share of payments is by card?
  right: SELECT AVG(CASE {payments.method} WHEN 'card' THEN 1 ELSE 0 END) FROM {payments}
  naive: SELECT AVG(CASE {payments.method} WHEN 'cards' THEN 1 ELSE 0 END) FROM {payments}
- question: How many orders are in yen?
  right: SELECT COUNT(*) FROM {events} WHERE LOWER({events.currency}) = 'jpy'
  naive: SELECT COUNT(*) FROM {events} WHERE LOWER({events.currency}) = 'JPY'
- question: Total order amount
  right: SELECT {events.currency}, SUM({events.amount}) FROM {events} GROUP BY {events.currency}
  naive: SELECT SUM({events.amount}) FROM {events}
- question: Average order amount by status
  right: SELECT {events.status}, AVG({events.converted}) FROM {events} GROUP BY 1
  naive: SELECT {events.status}, ROUND(AVG({events.amount}), 2) FROM {events} GROUP BY 1
- question: Order amounts at the latest exchange rates
  right: SELECT SUM(o.{events.amount} / r.{rates.rate}) FROM {events} o JOIN {rates} r ON r.{rates.currency} = o.{events.currency} AND r.{rates.day} = (SELECT MAX({rates.day}) FROM {rates})
  naive: SELECT SUM(total) FROM (SELECT {events.currency}, SUM({events.amount}) AS total FROM {events} GROUP BY 1) t
- question: Order amounts in euros and pounds
  right: SELECT SUM(CASE WHEN {events.currency} = 'EUR' THEN {events.amount} WHEN {events.currency} = 'GBP' THEN {events.amount} / 0.85 END) FROM {events}
  naive: SELECT SUM({events.amount}) FROM {events} WHERE {events.currency} IN ('EUR', 'GBP')
- question: What is the largest order amount?
  right: SELECT MAX({events.amount}) FROM {events} WHERE {events.currency} = 'EUR'
  naive: SELECT MAX({events.amount}) FROM {events}
- question: Running total of order amounts
  right: SELECT SUM({events.amount}) OVER (PARTITION BY {events.currency} ORDER BY {events.at}) FROM {events}
  naive: SELECT SUM({events.amount}) OVER (ORDER BY {events.at}) FROM {events}
- question: Revenue and quantity of all orders
  right: SELECT SUM(o.{events.converted}), SUM(l.q) FROM {events} o JOIN (SELECT {lines.event} AS e, SUM({lines.quantity}) AS q FROM {lines} GROUP BY 1) l ON l.e = o.{events.id}
  naive: SELECT SUM(o.{events.converted}), SUM(l.{lines.quantity}) FROM {events} o JOIN {lines} l ON l.{lines.event} = o.{events.id}
- question: Value of the orders that contain a product of category A
  right: SELECT SUM({events.converted}) FROM {events} o WHERE EXISTS (SELECT 1 FROM {lines} l JOIN {items} p ON p.{items.id} = l.{lines.item} WHERE l.{lines.event} = o.{events.id} AND p.{items.category} = 'A')
  naive: SELECT SUM({events.converted}) FROM {events} o JOIN {lines} l ON l.{lines.event} = o.{events.id} JOIN {items} p ON p.{items.id} = l.{lines.item} WHERE p.{items.category} = 'A'
- question: Revenue by product category
  right: SELECT p.{items.category}, SUM(l.{lines.quantity} * p.{items.price}) FROM {items} p JOIN {lines} l ON p.{items.id} = l.{lines.item} GROUP BY 1
  naive: SELECT p.{items.category}, SUM(o.{events.converted}) FROM {lines} l, {items} p, {events} o WHERE p.{items.id} = l.{lines.item} AND l.{lines.event} = o.{events.id} GROUP BY 1
- question: How many orders have a line with a quantity above 2?
  right: SELECT COUNT(DISTINCT o.{events.id}) FROM {events} o JOIN {lines} l ON l.{lines.event} = o.{events.id} WHERE l.{lines.quantity} > 2
  naive: SELECT COUNT(o.{events.id}) FROM {events} o JOIN {lines} l ON l.{lines.event} = o.{events.id} WHERE l.{lines.quantity} > 2
- question: How many customers have an open order?
  right: SELECT COUNT(DISTINCT c.{parties.id}) AS {parties} FROM {parties} c JOIN {events} o ON o.{events.party} = c.{parties.id} WHERE <parties> AND o.{events.status} = 'open'
  naive: SELECT COUNT(*) AS {parties} FROM {parties} c JOIN {events} o ON o.{events.party} = c.{parties.id} WHERE <parties> AND o.{events.status} = 'open'
- question: Average value of the orders that have a payment
  right: SELECT AVG({events.converted}) FROM {events} WHERE {events.id} IN (SELECT {payments.event} FROM {payments})
  naive: SELECT AVG(o.{events.converted}) FROM {events} o JOIN {payments} p ON p.{payments.event} = o.{events.id}
- question: Payments and quantities for each order
  right: SELECT o.{events.id}, (SELECT SUM({payments.amount}) FROM {payments} p WHERE p.{payments.event} = o.{events.id}), SUM(l.{lines.quantity}) FROM {events} o JOIN {lines} l ON l.{lines.event} = o.{events.id} GROUP BY 1
  naive: SELECT o.{events.id}, SUM(p.{payments.amount}), SUM(l.{lines.quantity}) FROM {events} o JOIN {lines} l ON l.{lines.event} = o.{events.id} LEFT JOIN {payments} p ON p.{payments.event} = o.{events.id} GROUP BY 1
- question: Orders and rentals for each customer
  right: SELECT c.{parties.id}, COUNT(DISTINCT o.{events.id}), COUNT(DISTINCT s.{stays.id}) FROM {parties} c JOIN {events} o ON o.{events.party} = c.{parties.id} JOIN {stays} s ON s.{stays.party} = c.{parties.id} WHERE <parties> GROUP BY 1
  naive: SELECT c.{parties.id}, COUNT(o.{events.id}), COUNT(s.{stays.id}) FROM {parties} c JOIN {events} o ON o.{events.party} = c.{parties.id} JOIN {stays} s ON s.{stays.party} = c.{parties.id} WHERE <parties> GROUP BY 1
- question: Revenue by order status, with the number of lines
  right: WITH j AS (SELECT o.{events.id} AS id, o.{events.status} AS s, MAX(o.{events.converted}) AS v, COUNT(*) AS n FROM {events} o JOIN {lines} l ON l.{lines.event} = o.{events.id} GROUP BY 1, 2) SELECT s, SUM(v), SUM(n) FROM j GROUP BY s
  naive: WITH j AS (SELECT o.{events.status} AS s, o.{events.converted} AS v FROM {events} o JOIN {lines} l ON l.{lines.event} = o.{events.id}) SELECT s, SUM(v), COUNT(*) FROM j GROUP BY s
- question: Payments by product category, shared out over the lines
  right: WITH shares AS (SELECT l.{lines.item} AS item, o.{events.converted} / COUNT(*) OVER (PARTITION BY o.{events.id}) AS part FROM {events} o JOIN {lines} l ON l.{lines.event} = o.{events.id}) SELECT p.{items.category}, SUM(part) FROM shares JOIN {items} p ON p.{items.id} = item GROUP BY 1
  naive: SELECT p.{items.category}, SUM(y.{payments.amount}) FROM {payments} y JOIN {lines} l ON l.{lines.event} = y.{payments.event} JOIN {items} p ON p.{items.id} = l.{lines.item} GROUP BY 1
- question: Payments by the status of the order
  right: SELECT o.{events.status}, SUM(p.{payments.amount}) FROM {payments} p JOIN {events} o ON o.{events.id} = p.{payments.event} GROUP BY 1
  naive: SELECT o.{events.status}, SUM(p.{payments.amount}) FROM {payments} p JOIN {events} o ON o.{events.party} = p.{payments.id} GROUP BY 1
- question: Quantity sold by product category
  right: SELECT p.{items.category}, SUM(l.{lines.quantity}) FROM {lines} l JOIN {items} p ON p.{items.id} = l.{lines.item} GROUP BY 1
  naive: SELECT p.{items.category}, SUM(l.{lines.quantity}) FROM {lines} l JOIN {items} p ON p.{items.id} = l.{lines.id} GROUP BY 1
- question: Which categories does each customer buy?
  right: SELECT DISTINCT o.{events.party}, p.{items.category} FROM {events} o JOIN {lines} l ON l.{lines.event} = o.{events.id} JOIN {items} p ON p.{items.id} = l.{lines.item}
  naive: SELECT DISTINCT o.{events.party}, p.{items.category} FROM {events} o JOIN {items} p ON p.{items.id} = o.{events.party}
- question: Sum of the order totals on the lines
  right: SELECT SUM(t) FROM (SELECT DISTINCT {lines.event}, {lines.total} AS t FROM {lines}) d
  naive: SELECT SUM({lines.total}) FROM {lines}
- question: Average order total from the lines
  right: SELECT AVG(t) FROM (SELECT MAX({lines.total}) AS t FROM {lines} GROUP BY {lines.event}) d
  naive: SELECT AVG({lines.total}) FROM {lines}
- question: Order totals by status
  right: SELECT s, SUM(t) FROM (SELECT o.{events.status} AS s, l.{lines.total} AS t, ROW_NUMBER() OVER (PARTITION BY l.{lines.event} ORDER BY l.{lines.id}) AS n FROM {lines} l JOIN {events} o ON o.{events.id} = l.{lines.event}) d WHERE n = 1 GROUP BY s
  naive: SELECT o.{events.status}, SUM(l.{lines.total}) FROM {lines} l JOIN {events} o ON o.{events.id} = l.{lines.event} GROUP BY 1
- question: The total of each order, from its lines
  right: SELECT {lines.event}, AVG({lines.total}), SUM({lines.amount}) FROM {lines} GROUP BY 1
  naive: SELECT {lines.event}, SUM({lines.total}), SUM({lines.amount}) FROM {lines} GROUP BY 1
- question: How many customers are in each tier?
  right: SELECT {history.level}, COUNT(*) FROM {history} WHERE <history> GROUP BY 1
  naive: SELECT {history.level}, COUNT(*) FROM {history} GROUP BY 1
- question: Revenue by the tier that the customer had when ordering
  right: SELECT h.{history.level}, SUM(o.{events.converted}) FROM {events} o JOIN {history} h ON h.{history.party} = o.{events.party} AND o.{events.at} >= h.{history.start} AND o.{events.at} < COALESCE(h.{history.end}, DATE '9999-12-31') GROUP BY 1
  naive: SELECT h.{history.level}, SUM(o.{events.converted}) FROM {events} o JOIN {history} h ON h.{history.party} = o.{events.party} GROUP BY 1
- question: Who is in the high tier now?
  right: SELECT p FROM (SELECT {history.party} AS p, {history.level} AS v FROM {history} QUALIFY ROW_NUMBER() OVER (PARTITION BY {history.party} ORDER BY {history.id} DESC) = 1) t WHERE v = 'high'
  naive: SELECT {history.party} FROM {history} WHERE {history.level} = 'high'
- question: How many customers have a tier?
  right: SELECT COUNT(DISTINCT {history.party}) FROM {history}
  naive: SELECT COUNT({history.party}) FROM {history}
- question: Rental fees by current tier
  right: SELECT h.{history.level}, SUM(s.{stays.amount}) FROM {stays} s JOIN (SELECT * FROM {history} WHERE <history>) h ON h.{history.party} = s.{stays.party} GROUP BY 1
  naive: SELECT h.{history.level}, SUM(s.{stays.amount}) FROM {stays} s JOIN (SELECT * FROM {history}) h ON h.{history.party} = s.{stays.party} GROUP BY 1
- question: How many units are on hand?
  right: SELECT SUM({stock.amount}) FROM {stock} WHERE {stock.day} = (SELECT MAX({stock.day}) FROM {stock})
  naive: SELECT SUM({stock.amount}) FROM {stock}
- question: Inventory by product category
  right: SELECT p.{items.category}, SUM(s.{stock.amount}) FROM {stock} s JOIN {items} p ON p.{items.id} = s.{stock.item} WHERE s.{stock.day} = DATE '2023-01-30' GROUP BY 1
  naive: SELECT p.{items.category}, SUM(s.{stock.amount}) FROM {stock} s JOIN {items} p ON p.{items.id} = s.{stock.item} GROUP BY 1
- question: Inventory in the second week of January
  right: SELECT AVG(n) FROM (SELECT {stock.day}, SUM({stock.amount}) AS n FROM {stock} WHERE {stock.day} BETWEEN '2023-01-08' AND '2023-01-14' GROUP BY 1) d
  naive: SELECT SUM({stock.amount}) FROM {stock} WHERE {stock.day} BETWEEN '2023-01-08' AND '2023-01-14'
- question: Inventory by month
  right: SELECT date_trunc('month', {stock.day}), SUM({stock.amount}) / COUNT(DISTINCT {stock.day}) FROM {stock} GROUP BY 1
  naive: SELECT date_trunc('month', {stock.day}), SUM({stock.amount}) FROM {stock} GROUP BY 1
- question: What is the inventory worth at list price?
  right: WITH latest AS (SELECT MAX({stock.day}) AS d FROM {stock}) SELECT SUM(s.{stock.amount} * p.{items.price}) FROM {stock} s JOIN latest ON s.{stock.day} = d JOIN {items} p ON p.{items.id} = s.{stock.item}
  naive: SELECT SUM(s.{stock.amount} * p.{items.price}) FROM {stock} s JOIN {items} p ON p.{items.id} = s.{stock.item} WHERE EXTRACT(YEAR FROM s.{stock.day}) = 2023
- question: Units sold and on hand for each product
  right: SELECT f.{flow.item}, SUM(f.{flow.amount}), AVG(s.{stock.amount}) FROM {flow} f JOIN {stock} s ON s.{stock.item} = f.{flow.item} AND s.{stock.day} = f.{flow.day} GROUP BY 1
  naive: SELECT f.{flow.item}, SUM(f.{flow.amount}), AVG(s.{stock.amount}) FROM {flow} f JOIN {stock} s ON s.{stock.item} = f.{flow.item} GROUP BY 1
- question: Total revenue over all regions
  right: SELECT SUM({report.amount}) FROM {report} WHERE <report>
  naive: SELECT SUM({report.amount}) FROM {report}
- question: Monthly revenue of the regions
  right: SELECT {report.month}, {report.label}, SUM({report.amount}) FROM {report} GROUP BY 1, 2
  naive: SELECT {report.month}, SUM({report.amount}) FROM {report} GROUP BY 1
- question: The best month of any region
  right: SELECT MAX({report.amount}) FROM {report} WHERE {report.label} IN ('N1', 'S2', 'E3', 'W4')
  naive: SELECT MAX({report.amount}) FROM {report}
- question: Average order count of a region in 2023
  right: SELECT AVG(CASE WHEN <report> THEN {report.count} END) FROM {report} WHERE {report.month} < '2024-01-01'
  naive: SELECT AVG({report.count}) FROM {report} WHERE {report.month} < '2024-01-01'
- question: The northern region's share of revenue
  right: SELECT SUM({report.amount}) / (SELECT SUM({report.amount}) FROM {report} WHERE <report>) FROM {report} WHERE {report.label} = 'N1'
  naive: SELECT SUM({report.amount}) / (SELECT SUM({report.amount}) FROM {report}) FROM {report} WHERE {report.label} = 'N1'
- question: Payments by method
  right: SELECT {payments.method}, SUM({payments.amount}) FROM {payments} GROUP BY 1
  naive: SELECT {backup.method}, SUM({backup.amount}) FROM {backup} GROUP BY 1
- question: How many payments were there since 2019?
  right: SELECT COUNT(*) FROM (SELECT * FROM {payments} UNION ALL SELECT * FROM {slice}) t
  naive: SELECT COUNT(*) FROM (SELECT * FROM {backup} UNION ALL SELECT * FROM {slice}) t
- question: How much did we refund?
  right: SELECT SUM({loads.amount}) FROM (SELECT DISTINCT * FROM {loads}) t
  naive: SELECT SUM({loads.amount}) FROM {loads}
- question: Refunds by reason
  right: SELECT {loads.reason}, COUNT(DISTINCT {loads.id}) FROM {loads} GROUP BY 1
  naive: SELECT {loads.reason}, COUNT(*) FROM {loads} GROUP BY 1
- question: Refunds by the order's status
  right: WITH r AS (SELECT *, ROW_NUMBER() OVER (PARTITION BY {loads.id}) AS n FROM {loads}) SELECT o.{events.status}, SUM(r.{loads.amount}) FROM r JOIN {events} o ON o.{events.id} = r.{loads.event} WHERE n = 1 GROUP BY 1
  naive: SELECT o.{events.status}, SUM(r.{loads.amount}) FROM {loads} r JOIN {events} o ON o.{events.id} = r.{loads.event} GROUP BY 1
- question: The largest and the average refund
  right: SELECT MAX({loads.amount}), (SELECT AVG(a) FROM (SELECT MIN({loads.amount}) AS a FROM {loads} GROUP BY {loads.id}) t) FROM {loads}
  naive: SELECT MAX({loads.amount}), AVG({loads.amount}) FROM {loads}
- question: Average age of reviewers
  right: SELECT AVG({survey.figure}) FROM {survey} WHERE <survey>
  naive: SELECT AVG({survey.figure}) FROM {survey} WHERE {survey.figure} IS NOT NULL
- question: Age of reviewers by product category
  right: SELECT p.{items.category}, AVG(CASE WHEN s.{survey.figure} BETWEEN 0 AND 130 THEN s.{survey.figure} END) FROM {survey} s JOIN {items} p ON p.{items.id} = s.{survey.item} GROUP BY 1
  naive: SELECT p.{items.category}, AVG(s.{survey.figure}) FROM {survey} s JOIN {items} p ON p.{items.id} = s.{survey.item} GROUP BY 1
- question: The first and last day on which a review was answered
  right: SELECT MIN({survey.closed}), MAX({survey.closed}) FROM {survey} WHERE YEAR({survey.closed}) BETWEEN 2000 AND 2100
  naive: SELECT MIN({survey.closed}), MAX({survey.closed}) FROM {survey}
- question: How many reviews give an age?
  right: SELECT COUNT(*) FROM {survey} WHERE {survey.figure} > 0 AND {survey.figure} < 200
  naive: SELECT COUNT({survey.figure}) FROM {survey}
- question: Page views since 2024
  right: SELECT COUNT(*) FROM {clicks} WHERE LEFT(CAST({clicks.at} AS TEXT), 10) >= '1704067200'
  naive: SELECT COUNT(*) FROM {clicks} WHERE {clicks.day} >= '2024-01-01'
