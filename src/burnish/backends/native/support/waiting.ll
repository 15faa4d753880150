; How the threads of the pool wait: they spin, then offer their core to others, and then sleep.

@forked_error = external global i8

declare void @need_gil(ptr)

; The life of a worker thread. It starts asleep.
define void @serve(ptr %worker) {
start:
  %part = alloca [$Call x i8], align 8
  %pool = load ptr, ptr %worker[Worker.pool]
  %number = load i64, ptr %worker[Worker.number]
  %workers = load ptr, ptr %pool[Pool.workers]
  call void @open_part(ptr %part, ptr %pool, ptr null)
  %alarm = load ptr, ptr %worker[Worker.alarm]
  call i32 @PyThread_acquire_lock_timed(ptr %alarm, i64 -1, i32 0)
  br label %woken
woken:
  call void @note_waking(ptr %worker)
  br label %look
look:
  %tickets = load atomic i64, ptr %worker[Worker.tickets] acquire, align 8
  %narrow_estimate = load atomic i32, ptr %worker[Worker.work] monotonic, align 4
  %estimate = zext i32 %narrow_estimate to i64
  %seen_at = load i64, ptr %worker[Worker.seen_at]
  %benched_until = load i64, ptr %worker[Worker.benched_until]
  %playing = icmp sge i64 %seen_at, %benched_until
  %long = icmp sge i64 %estimate, $UNBENCHES_FROM
  %willing = or i1 %playing, %long
  %any = call i1 @has_chunks(i64 %tickets)
  %takes_it = and i1 %any, %willing
  br i1 %takes_it, label %work, label %idle
work:
  %narrow_team = load atomic i16, ptr %worker[Worker.team] monotonic, align 2
  %team = zext i16 %narrow_team to i64
  call void @take_part(ptr %part, ptr %workers, i64 %number, i64 %team, i64 %estimate)
  call void @wake(ptr %workers)
  call void @review(ptr %worker)
  br label %look
idle:
  %retired = load atomic i64, ptr %pool[Pool.retired] seq_cst, align 8
  %in_service = icmp eq i64 %retired, 0
  br i1 %in_service, label %wait, label %leave
wait:
  br i1 %playing, label %spin, label %sleep
spin:
  %quickly = call i1 @spin(ptr %worker, i64 %tickets, i64 $WORKER_SPIN)
  br i1 %quickly, label %look, label %offer
offer:
  %soon = call i1 @offer_core(ptr %worker, i64 %tickets)
  br i1 %soon, label %returned, label %sleep
returned:
  call void @review(ptr %worker)
  br label %look
sleep:
  call void @note_pause(ptr %worker, ptr %workers)
  call void @sleep(ptr %worker, ptr %worker, i64 %tickets, i64 -1)
  br label %woken
leave:
  atomicrmw sub ptr %pool[Pool.alive], i64 1 release
  ret void
}

; Whether a share's tickets change within some nanoseconds. The clock is not read while that is sure to be early.
define internal i1 @spin(ptr %share, i64 %seen, i64 %patience) {
start:
  br label %look
look:
  %spins = phi i64 [1, %start], [%more_spins, %pause], [%more_spins, %time]
  %deadline = phi i64 [$NEVER, %start], [%deadline, %pause], [%earliest, %time]
  %tickets = load atomic i64, ptr %share[Worker.tickets] monotonic, align 8
  %same = icmp eq i64 %tickets, %seen
  br i1 %same, label %pause, label %changed
changed:
  ret i1 true
pause:
  $PAUSE
  %more_spins = add i64 %spins, 1
  %phase = and i64 %spins, 63
  %early = icmp ne i64 %phase, 0
  br i1 %early, label %look, label %time
time:
  %now = call i64 @now()
  %from_now = add i64 %now, %patience
  %earliest = call i64 @llvm.smin.i64(i64 %deadline, i64 %from_now)
  %patient = icmp slt i64 %now, %earliest
  br i1 %patient, label %look, label %unchanged
unchanged:
  ret i1 false
}

; Whether the worker's tickets change while it yields. If that has lately lost it the core for long, as it does beside
; OpenBLAS's spinning threads, it had better sleep: a thread that wakes goes first.
define internal i1 @offer_core(ptr %worker, i64 %seen) {
start:
  %began = call i64 @now()
  %shy_until = load i64, ptr %worker[Worker.shy_until]
  %bold = icmp sge i64 %began, %shy_until
  br i1 %bold, label %consider, label %no
consider:
  %before = phi i64 [%began, %start], [%now, %look]
  %resting = load atomic i64, ptr @shared[Shared.resting] monotonic, align 8
  %wanted = icmp eq i64 %resting, 0
  %waited = sub i64 %before, %began
  %patient = icmp slt i64 %waited, $WORKER_YIELD
  %go_on = and i1 %wanted, %patient
  br i1 %go_on, label %offer, label %no
offer:
  call void @yield_core()
  %now = call i64 @now()
  %away = sub i64 %now, %before
  %lost = icmp sgt i64 %away, $LONG_ABSENCE
  br i1 %lost, label %shy, label %look
shy:
  %until = add i64 %now, $SHYNESS
  store i64 %until, ptr %worker[Worker.shy_until]
  br label %look
look:
  %tickets = load atomic i64, ptr %worker[Worker.tickets] monotonic, align 8
  %same = icmp eq i64 %tickets, %seen
  br i1 %same, label %consider, label %yes
yes:
  ret i1 true
no:
  ret i1 false
}

; Sleep until woken, or for some microseconds unless that is -1. It does not if a share's tickets have changed.
define internal void @sleep(ptr %sleeper, ptr %share, i64 %seen, i64 %microseconds) {
start:
  %alarm = load ptr, ptr %sleeper[Worker.alarm]
  store atomic i64 1, ptr %sleeper[Worker.asleep] seq_cst, align 8
  %tickets = load atomic i64, ptr %share[Worker.tickets] seq_cst, align 8
  %same = icmp eq i64 %tickets, %seen
  br i1 %same, label %block, label %rouse
block:
  %rung = call i32 @PyThread_acquire_lock_timed(ptr %alarm, i64 %microseconds, i32 0)
  %woken = icmp ne i32 %rung, 0
  br i1 %woken, label %done, label %rouse
rouse:
  call void @wake(ptr %sleeper)
  call i32 @PyThread_acquire_lock_timed(ptr %alarm, i64 -1, i32 0)
  br label %done
done:
  ret void
}

; Whoever clears `asleep` rings the alarm, so it rings once for each sleep.
define void @wake(ptr %worker) {
start:
  %seen = load atomic i64, ptr %worker[Worker.asleep] seq_cst, align 8
  %awake = icmp eq i64 %seen, 0
  br i1 %awake, label %done, label %claim
claim:
  %was = atomicrmw xchg ptr %worker[Worker.asleep], i64 0 seq_cst
  %beaten = icmp eq i64 %was, 0
  br i1 %beaten, label %done, label %ring
ring:
  %alarm = load ptr, ptr %worker[Worker.alarm]
  call void @PyThread_release_lock(ptr %alarm)
  br label %done
done:
  ret void
}

; Whether a member of a team is to be woken. A short job is over before it gets up, so that pays only if more follow.
define internal i1 @is_worth_waking(ptr %worker, i64 %work) {
  %now = call i64 @now()
  %benched_until = load atomic i64, ptr %worker[Worker.benched_until] monotonic, align 8
  %last_time = load atomic i64, ptr %worker[Worker.called_at] monotonic, align 8
  store atomic i64 %now, ptr %worker[Worker.called_at] monotonic, align 8
  %since = sub i64 %now, %last_time
  %frequent = icmp slt i64 %since, $WORKER_YIELD
  %benched = icmp slt i64 %now, %benched_until
  %usual_least = select i1 %frequent, i64 0, i64 $WAKES_FROM
  %least = select i1 %benched, i64 $UNBENCHES_FROM, i64 %usual_least
  %pays = icmp sge i64 %work, %least
  ret i1 %pays
}

; Whether there is such a member, and it is awake or worth waking.
define internal i1 @will_come(ptr %workers, i64 %number, i64 %team, i64 %work) {
start:
  %exists = icmp slt i64 %number, %team
  br i1 %exists, label %look, label %no
look:
  %worker = getelementptr [$Worker x i8], ptr %workers, i64 %number
  %asleep = load atomic i64, ptr %worker[Worker.asleep] monotonic, align 8
  %awake = icmp eq i64 %asleep, 0
  br i1 %awake, label %yes, label %consider
yes:
  ret i1 true
consider:
  %pays = call i1 @is_worth_waking(ptr %worker, i64 %work)
  ret i1 %pays
no:
  ret i1 false
}

define internal void @summon(ptr %workers, i64 %number, i64 %team, i64 %work) {
start:
  %exists = icmp slt i64 %number, %team
  br i1 %exists, label %look, label %done
look:
  %worker = getelementptr [$Worker x i8], ptr %workers, i64 %number
  %asleep = load atomic i64, ptr %worker[Worker.asleep] seq_cst, align 8
  %awake = icmp eq i64 %asleep, 0
  br i1 %awake, label %done, label %consider
done:
  ret void
consider:
  %pays = call i1 @is_worth_waking(ptr %worker, i64 %work)
  br i1 %pays, label %wake, label %done
wake:
  %by_caller = icmp sle i64 %number, 2
  br i1 %by_caller, label %steer, label %ring
steer:
  call void @steer(ptr %workers)
  br label %ring
ring:
  call void @wake(ptr %worker)
  ret void
}

; The caller waits a while for a share to change, and polls if it has slept. It gives false, with an exception set, if
; a signal handler has forked and this is the child, in which the workers' chunks are lost.
define internal i1 @await_share(ptr %part, ptr %caller, ptr %share, i64 %seen) {
start:
  %changed = call i1 @spin(ptr %share, i64 %seen, i64 $CALLER_SPIN)
  br i1 %changed, label %done, label %check
check:
  %pool = load ptr, ptr %part[Call.pool]
  %current = load ptr, ptr @shared[Shared.pool]
  %same = icmp eq ptr %pool, %current
  br i1 %same, label %sleep, label %forked
sleep:
  call void @sleep(ptr %caller, ptr %share, i64 %seen, i64 $CALLER_NAP)
  store i64 -1, ptr %part[Call.begin]
  call i1 @poll(ptr %part)
  br label %done
done:
  ret i1 true
forked:
  %whole = load ptr, ptr %part[Call.whole]
  call void @need_gil(ptr %whole)
  store i64 1, ptr %whole[Call.stopped]
  %type = load ptr, ptr @forked_error[Object.type]
  call void @PyErr_SetObject(ptr %type, ptr @forked_error)
  ret i1 false
}

; Tell the workers to leave, unless there is a job. The pool then stays busy. They have yet to be woken.
define i64 @retire(ptr %pool) {
start:
  %was_busy = atomicrmw xchg ptr %pool[Pool.busy], i64 1 acquire
  %free = xor i64 %was_busy, 1
  store atomic i64 %free, ptr %pool[Pool.retired] seq_cst, align 8
  ret i64 %free
}
