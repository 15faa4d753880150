; The functions of posix.ll, for Windows.

declare i32 @SwitchToThread()
declare ptr @VirtualAlloc(ptr, i64, i32, i32)
declare i32 @VirtualFree(ptr, i64, i32)

; MEM_COMMIT | MEM_RESERVE, and PAGE_READWRITE.
define internal ptr @map_pages(i64 %length) {
  %origin = call ptr @VirtualAlloc(ptr null, i64 %length, i32 u0x3000, i32 4)
  ret ptr %origin
}

; MEM_RELEASE.
define internal void @unmap_pages(ptr %origin, i64 %length) {
  call i32 @VirtualFree(ptr %origin, i64 0, i32 u0x8000)
  ret void
}

define void @yield_core() {
  call i32 @SwitchToThread()
  ret void
}

; Windows counts a thread's time too coarsely, so a worker is taken to have run all the while.
define i64 @thread_time() {
  %now = call i64 @now()
  ret i64 %now
}
