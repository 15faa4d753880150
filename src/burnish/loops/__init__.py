"""Array operations and the user's counted loops become one loop form, which is then vectorized and split up."""
