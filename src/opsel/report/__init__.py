"""Result records to text for people and JSON for programs. No I/O."""
