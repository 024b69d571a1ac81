"""Named, stored budgets, which any sessions in any process can share."""
