"""Guards, ownership and the rendering of concept documents."""
