"""A run and the world outside: agreement with an observer, and exports to other tools."""
