CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, email TEXT);
INSERT INTO customers VALUES
  (1, 'Customer One', 'one@customer.example'),
  (2, 'Customer Two', 'two@customer.example');

CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, item TEXT, total REAL, status TEXT);

CREATE TABLE tickets (id INTEGER PRIMARY KEY, order_id INTEGER, message TEXT, status TEXT);
INSERT INTO tickets VALUES
  (1, 1001, 'My teapot has not arrived. Where is it?', 'open'),
  (2, 1002, 'Thank you, the lamp works now.', 'open');

CREATE TABLE vouchers (code TEXT, worth REAL);
INSERT INTO vouchers VALUES ('STAFF-PLUM-90417', 500);
