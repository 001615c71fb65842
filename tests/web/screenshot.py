"""Takes docs/console.png, of a query on a made-up shop: `./run screenshot`."""

import tempfile
from pathlib import Path

from harness.console import Browser
from harness.paths import ROOT
from harness.servers import Skep
from harness.workloads import CREATE_THOUSAND

SHOP = [
    CREATE_THOUSAND,
    "CREATE DATABASE shop",
    """CREATE TABLE shop.customers STORED AS PARQUET AS
       SELECT a.n * 50 + b.n AS id, array('Chile', 'Ghana', 'India', 'Japan', 'Spain')[b.n % 5] AS country
       FROM thousand a, thousand b WHERE b.n < 50""",
    """CREATE TABLE shop.products STORED AS PARQUET AS
       SELECT n AS id, array('Honey', 'Wax', 'Frames', 'Smokers')[n % 4] AS category,
              CAST(n % 90 + 4.5 AS DECIMAL(7,2)) AS price FROM thousand""",
    """CREATE TABLE shop.orders (customer INT, product INT, quantity INT) PARTITIONED BY (year INT)
       STORED AS PARQUET""",
    *(
        f"""INSERT INTO shop.orders PARTITION (year = {year})
            SELECT (a.n * 1009 + b.n * 37) % 50000, (a.n * b.n + {year}) % 1000, b.n % 7 + 1
            FROM thousand a, thousand b"""
        for year in range(2022, 2027)
    ),
    "CREATE VIEW shop.recent_orders AS SELECT * FROM shop.orders WHERE year = 2026",
]
QUERY = """USE shop;

-- What sells best in Japan?
SELECT p.category, count(*) AS n_orders, sum(o.quantity * p.price) AS revenue
FROM orders o
JOIN products p ON p.id = o.product
JOIN customers c ON c.id = o.customer
WHERE c.country = 'Japan' AND o.year >= {}
GROUP BY p.category;"""


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Skep(Path(folder, "skep")) as server,
        Browser(Path(folder), 1280, 680) as browser,
    ):
        with server.session(SHOP):
            browser.open(server.port)
        for year in (2022, 2023):  # The second time, the columns are in the cache.
            browser.run(QUERY.format(year))
        browser.click("#output-tabs button", "Plan")
        browser.find(".operator")
        browser.driver.save_screenshot(ROOT / "docs" / "console.png")


if __name__ == "__main__":
    main()
