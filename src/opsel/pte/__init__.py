"""A model (`.pte`): its reader, constants, data flow, memory and bundled test cases."""
