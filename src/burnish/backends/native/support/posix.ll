; What the support code asks of Linux, macOS and their kin. windows.ll has the same functions.

declare i32 @clock_gettime(i32, ptr)
declare i32 @madvise(ptr, i64, i32)
declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare i32 @munmap(ptr, i64)
declare i32 @sched_yield()

; Zeroed pages, huge ones if the system has them, or null.
define internal ptr @map_pages(i64 %length) {
start:
  %origin = call ptr @mmap(ptr null, i64 %length, i32 $PROTECTION, i32 $MAPPING_FLAGS, i32 -1, i64 0)
  %address = ptrtoint ptr %origin to i64
  %failed = icmp eq i64 %address, -1
  br i1 %failed, label %none, label %advise
advise:
  call i32 @madvise(ptr %origin, i64 %length, i32 $ADVICE)
  ret ptr %origin
none:
  ret ptr null
}

define internal void @unmap_pages(ptr %origin, i64 %length) {
  call i32 @munmap(ptr %origin, i64 %length)
  ret void
}

define void @yield_core() {
  call i32 @sched_yield()
  ret void
}

; The nanoseconds for which this thread has run.
define i64 @thread_time() {
  %time = alloca [2 x i64]
  call i32 @clock_gettime(i32 $THREAD_CLOCK, ptr %time)
  %seconds = load i64, ptr %time[0]
  %rest = load i64, ptr %time[1]
  %whole = mul i64 %seconds, 1000000000
  %sum = add i64 %whole, %rest
  ret i64 %sum
}
