"""How well strategies would have done on history that they have not seen."""
