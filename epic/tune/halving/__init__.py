"""`--method halving`: the first release's search, which its stored runs need."""
