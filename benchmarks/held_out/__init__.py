"""Programs that burnish has never been tuned on. Move one to `programs/` before working on its speed."""
