"""The authors' own benchmark, RoboMemArena, driven from the user's checkout. Nothing of theirs is kept here."""
