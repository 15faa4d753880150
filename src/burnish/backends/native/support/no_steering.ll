; In place of steering.ll, on systems that place the workers by themselves.

define internal void @steer(ptr %workers) {
  ret void
}
