"""What the rules of a `.part` file mean for a model, and how to change them."""
