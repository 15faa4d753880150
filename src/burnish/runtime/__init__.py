"""What happens when a decorated function is called: choosing, compiling or giving up on a variant."""
