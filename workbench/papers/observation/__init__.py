"""Luke et al.: cooperative target observation."""
