"""A study: arms that are trained and scored alike, and what their scores say of each claim."""
