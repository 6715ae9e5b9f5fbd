"""Tools that make and check the tables in src/opsel/opsets/data. Run them from tools/."""
