"""Tools that make and check the tables in src/opsel/catalog/data/opsets. Run them from tools/."""
