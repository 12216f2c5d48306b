"""What a search works with: chromosomes, rows, settings, the budget and the plan."""
