"""The person across the table: scripted hands that move things by gripping them."""
