"""What transforms have in common: their contract, and the code that fits them."""
