"""What the tests share: a warehouse builder, a plain reference and a generator of messy inputs."""
