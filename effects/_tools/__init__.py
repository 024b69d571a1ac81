"""Tool contracts and the pipeline that admits calls to them."""
