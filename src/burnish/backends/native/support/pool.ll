; The thread pool.
;
; A job is cut into chunks, and each member of its team has a contiguous share of them. A member claims its own chunks
; one by one, and then those of the others, so the caller never waits for a worker that has not started.
;
; `Pool.state` counts jobs from bit 32, has the bit OPEN set while a job may be joined, and counts below that the
; workers who have joined. The job's fields change only while it is closed and nobody is in it.

declare void @lock(ptr)

define i64 @share_out(ptr %call, ptr %body, ptr %captured, i64 %count, i64 %work, i64 %grain) {
start:
  %pool = load ptr, ptr @shared[Shared.pool]
  %was_busy = atomicrmw xchg ptr %pool[Pool.busy], i64 1 acquire
  %free = icmp eq i64 %was_busy, 0
  br i1 %free, label %plan, label %alone
alone:
  %own_status = call i64 %body(ptr %call, ptr %captured, i64 0, i64 %count)
  ret i64 %own_status
plan:
  %threads = load i64, ptr %pool[Pool.threads]
  %workers = load ptr, ptr %pool[Pool.workers]
  %last = sub i64 %count, 1
  %last_grain = udiv i64 %last, %grain
  %grains = add i64 %last_grain, 1
  %affordable = udiv i64 %work, $WORK_PER_THREAD
  %useful = call i64 @llvm.smin.i64(i64 %affordable, i64 %grains)
  %team = call i64 @llvm.smin.i64(i64 %useful, i64 %threads)
  %by_work = udiv i64 %affordable, %team
  %enough = call i64 @llvm.smax.i64(i64 %by_work, i64 $FEWEST_CHUNKS)
  %each = call i64 @llvm.smin.i64(i64 %enough, i64 $MOST_CHUNKS)
  %chunks = mul i64 %each, %team
  store ptr %body, ptr %pool[Pool.body]
  store ptr %captured, ptr %pool[Pool.captured]
  store i64 %count, ptr %pool[Pool.count]
  store i64 %grain, ptr %pool[Pool.grain]
  store i64 %chunks, ptr %pool[Pool.chunks]
  store i64 %team, ptr %pool[Pool.team]
  store i64 %count, ptr %pool[Pool.failed_at]
  store i64 $OK, ptr %pool[Pool.status]
  store ptr %call, ptr %pool[Pool.call]
  br label %deal
deal:
  %dealt = phi i64 [0, %plan], [%next_dealt, %deal]
  %member = getelementptr [$Worker x i8], ptr %workers, i64 %dealt
  %first = mul i64 %dealt, %each
  %end = add i64 %first, %each
  store i64 %first, ptr %member[Worker.next]
  store i64 %end, ptr %member[Worker.end]
  %next_dealt = add i64 %dealt, 1
  %more_shares = icmp slt i64 %next_dealt, %team
  br i1 %more_shares, label %deal, label %dealt_all
dealt_all:
  %resting = load atomic i64, ptr @shared[Shared.resting] monotonic, align 8
  %rested = icmp ne i64 %resting, 0
  br i1 %rested, label %rouse, label %open
rouse:
  store atomic i64 0, ptr @shared[Shared.resting] monotonic, align 8
  br label %open
open:
  atomicrmw add ptr %pool[Pool.state], i64 $OPEN_NEXT_JOB seq_cst
  br label %wake
wake:
  %woken = phi i64 [1, %open], [%next_woken, %wake]
  %sleeper = getelementptr [$Worker x i8], ptr %workers, i64 %woken
  call void @wake(ptr %sleeper)
  %next_woken = add i64 %woken, 1
  %more_sleepers = icmp slt i64 %next_woken, %team
  br i1 %more_sleepers, label %wake, label %take_part
take_part:
  call void @work(ptr %pool, i64 0)
  atomicrmw sub ptr %pool[Pool.state], i64 $OPEN seq_cst
  br label %wait
wait:
  %spins = phi i64 [0, %take_part], [%next_spins, %pause], [%next_spins, %yield]
  %state = load atomic i64, ptr %pool[Pool.state] acquire, align 8
  %joined = and i64 %state, $JOINED
  %finished = icmp eq i64 %joined, 0
  br i1 %finished, label %done, label %pause
pause:
  $PAUSE
  %next_spins = add i64 %spins, 1
  %patient = icmp slt i64 %spins, $SPINS
  br i1 %patient, label %wait, label %yield
yield:
  call i32 @sched_yield()
  br label %wait
done:
  %status = load i64, ptr %pool[Pool.status]
  store atomic i64 0, ptr %pool[Pool.busy] release, align 8
  ret i64 %status
}

; Whoever clears `asleep` rings the alarm, so it rings once for each sleep.
define internal void @wake(ptr %worker) {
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

; The life of a worker thread.
define void @serve(ptr %worker) {
start:
  %pool = load ptr, ptr %worker[Worker.pool]
  %number = load i64, ptr %worker[Worker.number]
  %alarm = load ptr, ptr %worker[Worker.alarm]
  br label %watch
watch:
  %seen = phi i64 [0, %start], [%seen, %idle], [%seen, %block], [%job, %leave]
  %spins = phi i64 [0, %start], [%next_spins, %idle], [0, %block], [%spent, %leave]
  %state = load atomic i64, ptr %pool[Pool.state] monotonic, align 8
  %job = lshr i64 %state, 32
  %news = icmp ne i64 %job, %seen
  br i1 %news, label %join, label %idle
idle:
  $PAUSE
  %next_spins = add i64 %spins, 1
  %resting = load atomic i64, ptr @shared[Shared.resting] monotonic, align 8
  %wanted = icmp eq i64 %resting, 0
  %patient = icmp slt i64 %spins, $SPINS
  %go_on = and i1 %wanted, %patient
  br i1 %go_on, label %watch, label %sleep
sleep:
  store atomic i64 1, ptr %worker[Worker.asleep] seq_cst, align 8
  %last_state = load atomic i64, ptr %pool[Pool.state] seq_cst, align 8
  %last_job = lshr i64 %last_state, 32
  %missed_one = icmp ne i64 %last_job, %seen
  br i1 %missed_one, label %rouse, label %block
rouse:
  call void @wake(ptr %worker)
  br label %block
block:
  call i32 @PyThread_acquire_lock(ptr %alarm, i32 1)
  br label %watch
join:
  %before = atomicrmw add ptr %pool[Pool.state], i64 1 acquire
  %open_bit = and i64 %before, $OPEN
  %open = icmp ne i64 %open_bit, 0
  br i1 %open, label %joined, label %leave
joined:
  %team = load i64, ptr %pool[Pool.team]
  %member = icmp slt i64 %number, %team
  br i1 %member, label %take_part, label %leave
take_part:
  call void @work(ptr %pool, i64 %number)
  br label %leave
leave:
  %spent = phi i64 [0, %join], [%spins, %joined], [0, %take_part]
  atomicrmw sub ptr %pool[Pool.state], i64 1 release
  br label %watch
}

; Run chunks until there are none to claim.
define internal void @work(ptr %pool, i64 %number) {
start:
  %team = load i64, ptr %pool[Pool.team]
  %workers = load ptr, ptr %pool[Pool.workers]
  br label %visit
visit:
  %owner = phi i64 [%number, %start], [%neighbour, %move_on]
  %share = getelementptr [$Worker x i8], ptr %workers, i64 %owner
  %end = load i64, ptr %share[Worker.end]
  br label %peek
peek:
  %next = load atomic i64, ptr %share[Worker.next] monotonic, align 8
  %any = icmp slt i64 %next, %end
  br i1 %any, label %claim, label %move_on
claim:
  %chunk = atomicrmw add ptr %share[Worker.next], i64 1 monotonic
  %won = icmp slt i64 %chunk, %end
  br i1 %won, label %run, label %move_on
run:
  call void @run_chunk(ptr %pool, i64 %chunk)
  br label %peek
move_on:
  %following = add i64 %owner, 1
  %wraps = icmp eq i64 %following, %team
  %neighbour = select i1 %wraps, i64 0, i64 %following
  %round_done = icmp eq i64 %neighbour, %number
  br i1 %round_done, label %done, label %visit
done:
  ret void
}

; Where a chunk begins: grains * chunk / chunks whole grains in, worked out so that it cannot overflow.
define internal i64 @boundary(ptr %pool, i64 %chunk) {
  %count = load i64, ptr %pool[Pool.count]
  %grain = load i64, ptr %pool[Pool.grain]
  %chunks = load i64, ptr %pool[Pool.chunks]
  %last = sub i64 %count, 1
  %last_grain = udiv i64 %last, %grain
  %grains = add i64 %last_grain, 1
  %each = udiv i64 %grains, %chunks
  %even = mul i64 %each, %chunks
  %spare = sub i64 %grains, %even
  %from_each = mul i64 %each, %chunk
  %scaled = mul i64 %spare, %chunk
  %from_spare = udiv i64 %scaled, %chunks
  %before = add i64 %from_each, %from_spare
  %position = mul i64 %before, %grain
  %past = icmp ugt i64 %position, %count
  %clipped = select i1 %past, i64 %count, i64 %position
  ret i64 %clipped
}

; A chunk past one that has failed is skipped, and the failure that begins lowest is the one reported.
define internal void @run_chunk(ptr %pool, i64 %chunk) {
start:
  %call = alloca [$Call x i8], align 8
  %following = add i64 %chunk, 1
  %begin = call i64 @boundary(ptr %pool, i64 %chunk)
  %end = call i64 @boundary(ptr %pool, i64 %following)
  %failed_at = load atomic i64, ptr %pool[Pool.failed_at] monotonic, align 8
  %any = icmp slt i64 %begin, %end
  %matters = icmp slt i64 %begin, %failed_at
  %needed = and i1 %any, %matters
  br i1 %needed, label %run, label %done
run:
  %body = load ptr, ptr %pool[Pool.body]
  %captured = load ptr, ptr %pool[Pool.captured]
  %status = call i64 %body(ptr %call, ptr %captured, i64 %begin, i64 %end)
  %ok = icmp eq i64 %status, $OK
  br i1 %ok, label %done, label %failed
failed:
  call void @lock(ptr %pool[Pool.failure_lock])
  %lowest = load i64, ptr %pool[Pool.failed_at]
  %lower = icmp slt i64 %begin, %lowest
  br i1 %lower, label %record, label %unlock
record:
  store atomic i64 %begin, ptr %pool[Pool.failed_at] monotonic, align 8
  store i64 %status, ptr %pool[Pool.status]
  %outer = load ptr, ptr %pool[Pool.call]
  call ptr @memcpy(ptr %outer[Call.details], ptr %call[Call.details], i64 $DETAIL_BYTES)
  br label %unlock
unlock:
  store atomic i64 0, ptr %pool[Pool.failure_lock] release, align 8
  br label %done
done:
  ret void
}
