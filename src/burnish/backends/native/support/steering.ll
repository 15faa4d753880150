; Keeping the workers off the caller's core, on Linux. When no core is idle, if only because OpenBLAS's threads are
; spinning, the kernel wakes a thread where its waker runs, and takes many milliseconds to move it.

declare i32 @pthread_setaffinity_np(i64, i64, ptr)
declare i32 @sched_getaffinity(i32, i64, ptr)
declare i32 @sched_getcpu()

; The caller does this before it wakes a worker. If it may use no other core, the system refuses, and nothing changes.
define internal void @steer(ptr %workers) {
start:
  %cores = alloca [128 x i8], align 8
  %narrow_core = call i32 @sched_getcpu()
  %core = zext i32 %narrow_core to i64
  %before = load i64, ptr %workers[Worker.shunned]
  %moved = icmp ne i64 %core, %before
  %countable = icmp ult i64 %core, 1024
  %needed = and i1 %moved, %countable
  br i1 %needed, label %ask, label %done
ask:
  store i64 %core, ptr %workers[Worker.shunned]
  %error = call i32 @sched_getaffinity(i32 0, i64 128, ptr %cores)
  %known = icmp eq i32 %error, 0
  br i1 %known, label %exclude, label %done
exclude:
  %word = lshr i64 %core, 6
  %position = and i64 %core, 63
  %bit = shl i64 1, %position
  %others = xor i64 %bit, -1
  %allowed = load i64, ptr %cores[%word]
  %left = and i64 %allowed, %others
  store i64 %left, ptr %cores[%word]
  %pool = load ptr, ptr %workers[Worker.pool]
  %threads = load i64, ptr %pool[Pool.threads]
  br label %each
each:
  %number = phi i64 [1, %exclude], [%following, %each]
  %member = getelementptr [$Worker x i8], ptr %workers, i64 %number
  %thread = load i64, ptr %member[Worker.thread]
  call i32 @pthread_setaffinity_np(i64 %thread, i64 128, ptr %cores)
  %following = add i64 %number, 1
  %more = icmp slt i64 %following, %threads
  br i1 %more, label %each, label %done
done:
  ret void
}
