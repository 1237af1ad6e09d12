"""Finding and consulting concepts. As `search`, the package would hide the public function of that name."""
