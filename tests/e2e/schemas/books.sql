-- The source of harness/books.py. Every table has the default replica identity.
CREATE TABLE orders (id int PRIMARY KEY, total numeric(12, 2) NOT NULL DEFAULT 0, note text);
-- Uncompressed, so that a long note is TOASTed.
ALTER TABLE orders ALTER note SET STORAGE EXTERNAL;

CREATE TABLE order_lines (
    order_id int REFERENCES orders ON UPDATE CASCADE ON DELETE CASCADE,
    line int,
    product text NOT NULL,
    quantity int NOT NULL,
    amount numeric(12, 2) NOT NULL,
    PRIMARY KEY (order_id, line)
);

-- A transaction's last row says by how much it changed the sum of the hashes of all orders and lines.
CREATE TABLE seals (id bigint PRIMARY KEY, change bigint NOT NULL);

CREATE FUNCTION add_to_seal() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    change bigint := coalesce(hashtext(NEW::text), 0)::bigint - coalesce(hashtext(OLD::text), 0);
BEGIN
    PERFORM set_config('books.change', (current_setting('books.change')::bigint + change)::text, true);
    RETURN NULL;
END $$;
CREATE TRIGGER seal AFTER INSERT OR UPDATE OR DELETE ON orders FOR EACH ROW EXECUTE FUNCTION add_to_seal();
CREATE TRIGGER seal AFTER INSERT OR UPDATE OR DELETE ON order_lines FOR EACH ROW EXECUTE FUNCTION add_to_seal();

-- Locks an order that no other transaction has, so that none ever waits.
CREATE FUNCTION pick(seed int) RETURNS int LANGUAGE sql AS
    'SELECT id FROM orders ORDER BY hashint4(id # seed), id LIMIT 1 FOR UPDATE SKIP LOCKED';
