"""Where a token goes next: the router, its policies, and the leads that inform them."""
