"""What makes and changes chromosomes."""
