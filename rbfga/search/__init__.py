"""The search: starts, chromosomes, operators, refinement, the generation loop and islands."""
