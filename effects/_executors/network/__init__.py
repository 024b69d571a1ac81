"""HTTP requests, and the gate that every connection of an effect passes."""
