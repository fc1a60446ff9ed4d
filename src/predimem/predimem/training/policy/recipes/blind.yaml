# After another recipe: the same policy without images.
senses: {cameras: []}
