"""What goes into the kernel and what comes out."""
