"""The generated half of `opsel_add_model_tests`: each model and its inputs, as C++ data."""
