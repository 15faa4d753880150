; The thread pool: how a job is dealt out and run. waiting.ll has what threads do in between.
;
; A job is cut into chunks, and each member of its team has a contiguous share of them, the same one each time. A member
; claims its own chunks one by one, and then those of the others, so the caller never waits for a worker that has not
; started. The caller is member 0.
;
; `Worker.tickets` counts the claims on a share from bit 0, its chunks from bit 24 and the finished ones from bit 48.
; Whoever wins a claim may read the share's job, since that cannot end before the chunk has.

@shared = external global i8

declare i64 @now()
declare i1 @poll(ptr)
declare i64 @run_range(ptr, ptr, i64, i64)
declare i64 @split_alone(ptr, ptr, i64)
declare void @yield_core()

define i64 @share_out(ptr %call, ptr %job, i64 %work) {
start:
  %part = alloca [$Call x i8], align 8
  %pool = load ptr, ptr @shared[Shared.pool]
  %threads = load i64, ptr %pool[Pool.threads]
  %workers = load ptr, ptr %pool[Pool.workers]
  %count = load i64, ptr %job[Job.count]
  %grain = load i64, ptr %job[Job.grain]
  %last = sub i64 %count, 1
  %last_grain = udiv i64 %last, %grain
  %grains = add i64 %last_grain, 1
  %affordable = udiv i64 %work, $WORK_PER_THREAD
  %useful = call i64 @llvm.smin.i64(i64 %affordable, i64 %grains)
  %team = call i64 @llvm.smin.i64(i64 %useful, i64 %threads)
  %first_comes = call i1 @will_come(ptr %workers, i64 1, i64 %team, i64 %work)
  br i1 %first_comes, label %reserve, label %ask_another
ask_another:
  %second_comes = call i1 @will_come(ptr %workers, i64 2, i64 %team, i64 %work)
  br i1 %second_comes, label %reserve, label %alone
reserve:
  %was_busy = atomicrmw xchg ptr %pool[Pool.busy], i64 1 acquire
  %free = icmp eq i64 %was_busy, 0
  br i1 %free, label %plan, label %alone
plan:
  %by_work = udiv i64 %work, $WORK_PER_CHUNK
  %wanted = call i64 @llvm.smin.i64(i64 %by_work, i64 %grains)
  %last_member = sub i64 %team, 1
  %rounded_up = add i64 %wanted, %last_member
  %for_each = udiv i64 %rounded_up, %team
  %enough = call i64 @llvm.smax.i64(i64 %for_each, i64 1)
  %each = call i64 @llvm.smin.i64(i64 %enough, i64 $MOST_CHUNKS)
  %narrow_each = trunc i64 %each to i16
  %narrow_team = trunc i64 %team to i16
  %told = call i64 @llvm.smin.i64(i64 %work, i64 $MOST_TOLD)
  %narrow_work = trunc i64 %told to i32
  %tickets = shl i64 %each, 24
  br label %deal
deal:
  %dealt = phi i64 [0, %plan], [%next_dealt, %deal]
  %member = getelementptr [$Worker x i8], ptr %workers, i64 %dealt
  call ptr @memcpy(ptr %member[Worker.job], ptr %job, i64 $Job)
  store i16 %narrow_each, ptr %member[Worker.each]
  store i16 %narrow_team, ptr %member[Worker.team]
  store i32 %narrow_work, ptr %member[Worker.work]
  store atomic i64 %tickets, ptr %member[Worker.tickets] release, align 8
  %next_dealt = add i64 %dealt, 1
  %more_shares = icmp slt i64 %next_dealt, %team
  br i1 %more_shares, label %deal, label %take_part
take_part:
  fence seq_cst
  call void @open_part(ptr %part, ptr %pool, ptr %call)
  call void @take_part(ptr %part, ptr %workers, i64 0, i64 %team, i64 %work)
  br label %wait
wait:
  %awaited = phi i64 [0, %take_part], [%awaited, %rest], [%next_awaited, %finished]
  %share = getelementptr [$Worker x i8], ptr %workers, i64 %awaited
  %seen = load atomic i64, ptr %share[Worker.tickets] acquire, align 8
  %done = lshr i64 %seen, 48
  %all_done = icmp eq i64 %done, %each
  br i1 %all_done, label %finished, label %rest
rest:
  %own_pool = call i1 @await_share(ptr %part, ptr %workers, ptr %share, i64 %seen)
  br i1 %own_pool, label %wait, label %forked
finished:
  %next_awaited = add i64 %awaited, 1
  %more_members = icmp slt i64 %next_awaited, %team
  br i1 %more_members, label %wait, label %judge
judge:
  %failed_at = load i64, ptr %pool[Pool.failed_at]
  %ok = icmp eq i64 %failed_at, $NEVER
  br i1 %ok, label %leave, label %failed
leave:
  %status = phi i64 [$OK, %judge], [%failure, %failed]
  store atomic i64 0, ptr %pool[Pool.busy] release, align 8
  ret i64 %status
failed:
  %failure = load i64, ptr %pool[Pool.status]
  call ptr @memcpy(ptr %call[Call.details], ptr %pool[Pool.details], i64 $DETAIL_BYTES)
  store atomic i64 $NEVER, ptr %pool[Pool.failed_at] monotonic, align 8
  br label %leave
alone:
  %own_status = call i64 @split_alone(ptr %call, ptr %job, i64 %work)
  ret i64 %own_status
forked:
  ret i64 $RAISED
}

; Make the `Call` under which one thread runs chunks.
define internal void @open_part(ptr %part, ptr %pool, ptr %whole) {
  store i64 $FUEL, ptr %part[Call.fuel]
  store i64 0, ptr %part[Call.burnt]
  store ptr null, ptr %part[Call.thread_state]
  store ptr null, ptr %part[Call.stack_floor]
  store ptr %pool, ptr %part[Call.pool]
  store ptr %whole, ptr %part[Call.whole]
  ret void
}

define internal i1 @has_chunks(i64 %tickets) {
  %claims = and i64 %tickets, u0xffffff
  %shifted = lshr i64 %tickets, 24
  %chunks = and i64 %shifted, u0xffffff
  %any = icmp ult i64 %claims, %chunks
  ret i1 %any
}

; Whether a share is being run and has one small chunk left. Moving that one's data would take longer than waiting.
define internal i1 @is_nearly_done(i64 %tickets, i64 %team, i64 %work) {
  %claims = and i64 %tickets, u0xffffff
  %shifted = lshr i64 %tickets, 24
  %each = and i64 %shifted, u0xffffff
  %left = sub i64 %each, %claims
  %begun = icmp ne i64 %claims, 0
  %last = icmp eq i64 %left, 1
  %chunks = mul i64 %each, %team
  %if_small = mul i64 %chunks, $SMALL_CHUNK
  %small = icmp sle i64 %work, %if_small
  %ending = and i1 %begun, %last
  %answer = and i1 %ending, %small
  ret i1 %answer
}

; Run chunks until there are none to claim. Each member wakes two more, so that no one has to wake them all.
define internal void @take_part(ptr %part, ptr %workers, i64 %number, i64 %team, i64 %work) {
start:
  %twice = shl i64 %number, 1
  %first_child = add i64 %twice, 1
  %second_child = add i64 %twice, 2
  call void @summon(ptr %workers, i64 %first_child, i64 %team, i64 %work)
  call void @summon(ptr %workers, i64 %second_child, i64 %team, i64 %work)
  br label %visit
visit:
  %owner = phi i64 [%number, %start], [%neighbour, %move_on]
  %visited = phi i64 [1, %start], [%more_visited, %move_on]
  %share = getelementptr [$Worker x i8], ptr %workers, i64 %owner
  %seen = load atomic i64, ptr %share[Worker.tickets] monotonic, align 8
  %foreign = icmp ne i64 %owner, %number
  br i1 %foreign, label %consider, label %peek
consider:
  %spared = call i1 @is_nearly_done(i64 %seen, i64 %team, i64 %work)
  br i1 %spared, label %move_on, label %peek
peek:
  %tickets = phi i64 [%seen, %visit], [%seen, %consider], [%after, %run]
  %any = call i1 @has_chunks(i64 %tickets)
  br i1 %any, label %claim, label %move_on
claim:
  %ticket = atomicrmw add ptr %share[Worker.tickets], i64 1 acquire
  %won = call i1 @has_chunks(i64 %ticket)
  br i1 %won, label %run, label %move_on
run:
  %chunk = and i64 %ticket, u0xffffff
  call void @run_chunk(ptr %part, ptr %share, i64 %owner, i64 %chunk)
  %after = atomicrmw add ptr %share[Worker.tickets], i64 u0x1000000000000 seq_cst
  br label %peek
move_on:
  %following = add i64 %owner, 1
  %wraps = icmp sge i64 %following, %team
  %neighbour = select i1 %wraps, i64 0, i64 %following
  %more_visited = add i64 %visited, 1
  %round_done = icmp sge i64 %visited, %team
  br i1 %round_done, label %done, label %visit
done:
  ret void
}

; Where a chunk begins: grains * chunk / chunks whole grains in, worked out so that it cannot overflow.
define internal i64 @boundary(ptr %job, i64 %chunk, i64 %chunks) {
  %count = load i64, ptr %job[Job.count]
  %grain = load i64, ptr %job[Job.grain]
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
  %begin = load i64, ptr %job[Job.begin]
  %placed = add i64 %begin, %clipped
  ret i64 %placed
}

; A chunk past one that has failed is skipped or stopped, and the failure that begins lowest is the one reported.
define internal void @run_chunk(ptr %part, ptr %share, i64 %owner, i64 %within_share) {
start:
  %pool = load ptr, ptr %part[Call.pool]
  %narrow_each = load i16, ptr %share[Worker.each]
  %narrow_team = load i16, ptr %share[Worker.team]
  %each = zext i16 %narrow_each to i64
  %team = zext i16 %narrow_team to i64
  %chunks = mul i64 %each, %team
  %first = mul i64 %each, %owner
  %chunk = add i64 %first, %within_share
  %following = add i64 %chunk, 1
  %begin = call i64 @boundary(ptr %share[Worker.job], i64 %chunk, i64 %chunks)
  %end = call i64 @boundary(ptr %share[Worker.job], i64 %following, i64 %chunks)
  %failed_at = load atomic i64, ptr %pool[Pool.failed_at] monotonic, align 8
  %any = icmp slt i64 %begin, %end
  %matters = icmp slt i64 %begin, %failed_at
  %needed = and i1 %any, %matters
  br i1 %needed, label %run, label %done
run:
  store i64 %begin, ptr %part[Call.begin]
  store i64 0, ptr %part[Call.stopped]
  %status = call i64 @run_range(ptr %part, ptr %share[Worker.job], i64 %begin, i64 %end)
  %ok = icmp eq i64 %status, $OK
  br i1 %ok, label %done, label %lock
done:
  ret void
lock:
  %taken = atomicrmw xchg ptr %pool[Pool.failure_lock], i64 1 acquire
  %locked = icmp eq i64 %taken, 0
  br i1 %locked, label %compare, label %wait
wait:
  call void @yield_core()
  br label %lock
compare:
  %lowest = atomicrmw min ptr %pool[Pool.failed_at], i64 %begin monotonic
  %lower = icmp slt i64 %begin, %lowest
  br i1 %lower, label %record, label %unlock
record:
  store i64 %status, ptr %pool[Pool.status]
  call ptr @memcpy(ptr %pool[Pool.details], ptr %part[Call.details], i64 $DETAIL_BYTES)
  br label %unlock
unlock:
  store atomic i64 0, ptr %pool[Pool.failure_lock] release, align 8
  ret void
}
